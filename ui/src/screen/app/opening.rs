//! Opens samples and shaders, and keeps up with a log that is still being read.

use super::screens::{App, Context};
use crate::screen::context::{Lane, Request};
use crate::screen::debugger::Debugger;
use crate::screen::document::Document;
use crate::screen::shaders::Shaders;
use crate::screen::start;
use crate::screen::visit::Visit;
use anyhow::Result;
use nirscope_core::samples::Sample;

impl App {
    pub(super) fn open_sample(&mut self, sample: &Sample, cx: &mut Context) -> Result<()> {
        let document = Document::of_sample(sample, &cx.config)?;
        self.close_all(cx);
        self.browse(document);
        self.catch_up(cx);
        Ok(())
    }

    /// Leaves the debugger for the browser, or for the start screen if there is nothing to browse.
    pub(super) fn choose_shader(&mut self, cx: &mut Context) {
        match (&mut self.document, &self.debugger) {
            (Some((document, shaders)), Some(debugger))
                if !document.logs.is_sample() || document.logs.input.log().shaders.len() > 1 =>
            {
                shaders.return_from(debugger.shader());
                self.is_browsing = true;
            }
            _ => self.start = Some(start::home(&self.bookmarks, cx.config.theme)),
        }
    }

    pub fn is_reading(&self) -> bool {
        self.document.as_ref().is_some_and(|(document, _)| !document.logs.is_read())
    }

    /// Whether the screens have yet to see the end of the log.
    pub fn is_behind_its_log(&self) -> bool {
        self.document.as_ref().is_some_and(|(document, _)| document.is_growing())
    }

    /// Takes in what the scan has found since the last time.
    pub fn catch_up(&mut self, cx: &mut Context) {
        let Some((document, _)) = &mut self.document else { return };
        match document.has_news() {
            Ok(true) => {}
            Ok(false) => return,
            Err(error) => return cx.request(Request::Fail(error)),
        }
        if let Some(shader) = document.obvious_shader() {
            self.open_shader(shader, Visit::Usual, cx);
        }
        self.in_browser(cx, Shaders::catch_up);
        self.in_debugger(cx, Debugger::grow);
    }

    pub(super) fn open_shader(&mut self, shader: usize, visit: Visit, cx: &mut Context) {
        let Some((document, _)) = &mut self.document else { return };
        if document.logs.baseline.is_some() && !document.logs.is_read() {
            cx.say("Two runs can be lined up only once both logs have been read.");
        } else if let Some(open) = self.debugger.take_if(|open| open.shader() == shader) {
            self.enter(open, visit, cx);
        } else if let Some(parked) = document.parked.remove(&shader) {
            self.enter(parked, visit, cx);
        } else {
            let (is_asked_for, open) = (
                !document.is_chosen && visit == Visit::Usual,
                document.opening(shader, cx.config.clone()),
            );
            cx.start(
                Lane::Timeline,
                "opening",
                |_| open(),
                move |app, opened, cx| match opened {
                    Ok(debugger) => {
                        debugger.notices().into_iter().for_each(|notice| cx.complain(notice));
                        app.enter(debugger, visit, cx);
                    }
                    Err(error) if is_asked_for => cx.request(Request::Fail(error)),
                    Err(error) => cx.complain(error),
                },
            );
        }
    }

    pub(super) fn enter(&mut self, mut debugger: Debugger, visit: Visit, cx: &mut Context) {
        if let (Some(left), Some((document, _))) = (self.debugger.take(), &mut self.document) {
            debugger.view = left.view.clone();
            document.parked.insert(left.shader(), left);
        }
        (self.start, self.is_browsing, self.debugger) = (None, false, Some(debugger));
        cx.cancel(Lane::Preview);
        self.in_debugger(cx, |debugger, cx| {
            debugger.resume(cx);
            debugger.visit(visit, cx);
        });
    }
}
