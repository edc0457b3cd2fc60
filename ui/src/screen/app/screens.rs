//! Which screens there are, and which is in front.

use crate::course::Bookmarks;
use crate::screen::context;
use crate::screen::debugger::Debugger;
use crate::screen::document::{Arguments, Document};
use crate::screen::lesson::{LessonState, PagePane};
use crate::screen::shaders::Browser;
use crate::screen::start::{self, Start};
use crate::screen::widgets::Dialogs;
use crate::settings::Config;
use anyhow::Result;
use std::convert::Infallible;

pub(super) type UpdateContext = context::UpdateContext<App>;

pub struct App {
    pub(super) help: Dialogs<Infallible>,
    /// The start screen, which covers the others while it is open.
    pub(super) start: Option<Start>,
    /// The open document, with its browser.
    pub(super) document: Option<(Document, Browser)>,
    /// The browser is in front of the debugger.
    pub(super) is_browsing: bool,
    pub(super) debugger: Option<Debugger>,
    /// The open lesson, whose page stands beside the debugger.
    pub(super) lesson: Option<(LessonState, PagePane)>,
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
        let browser = Browser::new(document.logs.clone());
        self.document = Some((document, browser));
        self.is_browsing = true;
    }

    pub(super) fn close_all(&mut self, cx: &mut UpdateContext) {
        self.start = None;
        self.document = None;
        self.is_browsing = false;
        self.debugger = None;
        self.lesson = None;
        cx.cancel_all();
    }

    /// The browser, if it is in front of the debugger.
    pub(super) fn browser(&self) -> Option<&Browser> {
        match &self.document {
            Some((_, browser)) if self.is_browsing => Some(browser),
            _ => None,
        }
    }

    pub(super) fn in_browser<T>(
        &mut self,
        cx: &mut UpdateContext,
        update: impl FnOnce(&mut Browser, &mut context::UpdateContext<Browser>) -> T,
    ) -> Option<T> {
        cx.child(self, |app| app.document.as_mut().map(|(_, browser)| browser), update)
    }

    pub(super) fn in_debugger(
        &mut self,
        cx: &mut UpdateContext,
        update: impl FnOnce(&mut Debugger, &mut context::UpdateContext<Debugger>),
    ) {
        cx.child(self, |app| app.debugger.as_mut(), update);
    }
}
