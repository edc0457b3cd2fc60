//! Which screens there are, and which is in front.

use crate::course::Bookmarks;
use crate::screen::context;
use crate::screen::debugger::Debugger;
use crate::screen::document::{Arguments, Document};
use crate::screen::lesson::{PagePane, Study};
use crate::screen::shaders::Shaders;
use crate::screen::start::{self, Start};
use crate::screen::widgets::Dialogs;
use crate::settings::Config;
use anyhow::Result;
use std::convert::Infallible;

pub(super) type Context = context::Context<App>;

pub struct App {
    pub(super) help: Dialogs<Infallible>,
    /// It covers the screens below while it is there.
    pub(super) start: Option<Start>,
    /// A document comes with its browser.
    pub(super) document: Option<(Document, Shaders)>,
    /// The browser is in front of the debugger.
    pub(super) is_browsing: bool,
    pub(super) debugger: Option<Debugger>,
    /// It stands beside the debugger.
    pub(super) lesson: Option<(Study, PagePane)>,
    pub(super) bookmarks: Bookmarks,
}

impl App {
    pub fn new(arguments: Arguments, bookmarks: Bookmarks, config: &Config) -> Result<Self> {
        let mut app = Self {
            help: Dialogs::default(),
            start: None,
            document: None,
            is_browsing: false,
            debugger: None,
            lesson: None,
            bookmarks,
        };
        match Document::open(arguments, config)? {
            Some(document) => app.browse(document),
            None => app.start = Some(start::home(&app.bookmarks, config.theme)),
        }
        Ok(app)
    }

    pub(super) fn browse(&mut self, document: Document) {
        let shaders = Shaders::new(document.logs.clone());
        (self.document, self.is_browsing) = (Some((document, shaders)), true);
    }

    pub(super) fn close_all(&mut self, cx: &mut Context) {
        (self.start, self.document, self.is_browsing) = (None, None, false);
        (self.debugger, self.lesson) = (None, None);
        cx.cancel_all();
    }

    /// The browser, if it is in front of the debugger.
    pub(super) fn browser(&self) -> Option<&Shaders> {
        self.document.as_ref().filter(|_| self.is_browsing).map(|(_, shaders)| shaders)
    }

    pub(super) fn in_browser<T>(
        &mut self,
        cx: &mut Context,
        update: impl FnOnce(&mut Shaders, &mut context::Context<Shaders>) -> T,
    ) -> Option<T> {
        cx.child(self, |app| app.document.as_mut().map(|(_, shaders)| shaders), update)
    }

    pub(super) fn in_debugger(
        &mut self,
        cx: &mut Context,
        update: impl FnOnce(&mut Debugger, &mut context::Context<Debugger>),
    ) {
        cx.child(self, |app| app.debugger.as_mut(), update);
    }
}
