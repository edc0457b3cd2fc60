//! Opens samples and shaders, and keeps up with a log that is still being read.

use super::screens::{App, UpdateContext};
use crate::screen::context::{JobKind, TerminalRequest};
use crate::screen::debugger::Debugger;
use crate::screen::document::Document;
use crate::screen::open_at::OpenAt;
use crate::screen::shaders::Browser;
use crate::screen::start;
use anyhow::Result;
use nirscope_core::samples::Sample;

impl App {
    pub(super) fn open_sample(&mut self, sample: &Sample, cx: &mut UpdateContext) -> Result<()> {
        let document = Document::of_sample(sample, &cx.config)?;
        self.close_all(cx);
        self.browse(document);
        self.catch_up(cx);
        Ok(())
    }

    /// Leaves the debugger for the browser, or for the start screen if there is nothing to browse.
    pub(super) fn choose_shader(&mut self, cx: &mut UpdateContext) {
        if let Some((document, browser)) = &mut self.document
            && let Some(debugger) = &self.debugger
            && (!document.logs.is_sample() || document.logs.file.log().shaders.len() > 1)
        {
            browser.return_from(debugger.shader());
            self.is_browsing = true;
        } else {
            self.start = Some(start::home(&self.bookmarks, cx.config.theme));
        }
    }

    pub fn is_reading(&self) -> bool {
        self.document.as_ref().is_some_and(|(document, _)| !document.logs.is_read())
    }

    /// Whether the screens have yet to see the end of the log.
    pub fn is_behind_scan(&self) -> bool {
        self.document.as_ref().is_some_and(|(document, _)| document.is_growing())
    }

    /// Takes in what the scan has found since the last time.
    pub fn catch_up(&mut self, cx: &mut UpdateContext) {
        let Some((document, _)) = &mut self.document else { return };
        match document.poll_scan() {
            Ok(true) => {}
            Ok(false) => return,
            Err(error) => {
                cx.request(TerminalRequest::Fail(error));
                return;
            }
        }
        if let Some(shader) = document.obvious_shader() {
            self.open_shader(shader, OpenAt::Default, cx);
        }
        self.in_browser(cx, Browser::catch_up);
        self.in_debugger(cx, Debugger::grow);
    }

    pub(super) fn open_shader(&mut self, shader: usize, open_at: OpenAt, cx: &mut UpdateContext) {
        let Some((document, _)) = &mut self.document else { return };
        if document.logs.baseline.is_some() && !document.logs.is_read() {
            cx.say("Two runs can be lined up only once both logs have been read.");
        } else if let Some(open) = self.debugger.take_if(|open| open.shader() == shader) {
            self.enter(open, open_at, cx);
        } else if let Some(parked) = document.parked.remove(&shader) {
            self.enter(parked, open_at, cx);
        } else {
            // If the command line's own shader cannot open, there is nothing else to show.
            let is_failure_fatal = !document.has_chosen_shader && open_at == OpenAt::Default;
            let open = document.open_job(shader, cx.config.clone());
            cx.start(
                JobKind::Timeline,
                "opening",
                |_| open(),
                move |app, opened, cx| match opened {
                    Ok(debugger) => {
                        let notices = debugger.notices();
                        if !notices.is_empty() {
                            cx.complain(notices.join(" "));
                        }
                        app.enter(debugger, open_at, cx);
                    }
                    Err(error) if is_failure_fatal => cx.request(TerminalRequest::Fail(error)),
                    Err(error) => cx.complain(error),
                },
            );
        }
    }

    /// Brings a debugger to the front, and parks the one that was open.
    pub(super) fn enter(
        &mut self,
        mut debugger: Debugger,
        open_at: OpenAt,
        cx: &mut UpdateContext,
    ) {
        if let Some(previous) = self.debugger.take()
            && let Some((document, _)) = &mut self.document
        {
            debugger.view = previous.view.clone();
            document.parked.insert(previous.shader(), previous);
        }
        self.start = None;
        self.is_browsing = false;
        self.debugger = Some(debugger);
        cx.cancel(JobKind::Preview);
        self.in_debugger(cx, |debugger, cx| {
            debugger.resume(cx);
            debugger.go_to_opening_step(open_at, cx);
        });
    }
}
