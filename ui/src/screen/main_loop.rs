//! Hands events and finished jobs to the app, carries out its effects, and draws frames.
//! A real terminal and `Headless` both run on this.

use super::app::App;
use super::context::{Effect, JobKind, Message, TerminalRequest, UpdateContext};
use super::footer;
use super::jobs::Jobs;
use super::widgets::{Canvas, Gesture, MouseTarget, MouseTargets, Pointer};
use crate::settings::{Action, Config};
use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long the first frame waits for the scan, so that a small file does not flash an empty one.
const SCAN_TIMEOUT: Duration = Duration::from_millis(30);

pub struct MainLoop {
    pub app: App,
    pub has_mouse: bool,
    /// What the owner of the terminal has yet to do.
    pub requests: Vec<TerminalRequest>,
    config: Arc<Config>,
    jobs: Jobs<App>,
    message: Option<Message>,
    /// What the last frame drew where.
    targets: MouseTargets,
    /// Where the mouse is, if it has moved since the last key.
    mouse: Option<Position>,
}

impl MainLoop {
    pub fn new(app: App, config: Config) -> Self {
        Self {
            app,
            has_mouse: config.mouse,
            requests: Vec::new(),
            config: Arc::new(config),
            jobs: Jobs::new(),
            message: None,
            targets: MouseTargets::default(),
            mouse: None,
        }
    }

    /// The one way to change the app.
    pub fn update(&mut self, change: impl FnOnce(&mut App, &mut UpdateContext<App>)) {
        let mut cx = UpdateContext::new(self.config.clone(), self.pointer(), self.jobs.busy());
        change(&mut self.app, &mut cx);
        self.app.react(&mut cx);
        for effect in cx.effects {
            match effect {
                Effect::Start(kind, job) => self.jobs.replace(kind, Some(job)),
                Effect::Cancel(kind) => self.jobs.replace(kind, None),
                Effect::Say(message) => self.message = Some(message),
                Effect::Terminal(request) => self.requests.push(request),
            }
        }
    }

    fn pointer(&self) -> Option<Pointer> {
        Some(self.targets.pointer(self.mouse?))
    }

    fn hovered(&self) -> Option<MouseTarget> {
        self.pointer()?.target
    }

    /// Whether the screen may change without an event.
    pub fn is_busy(&self) -> bool {
        !self.jobs.is_idle() || self.app.is_behind_scan()
    }

    /// Gives a small file the time to be read, so that the first frame is the real one.
    pub fn warm_up(&mut self) {
        let start = Instant::now();
        while self.app.is_reading() && start.elapsed() < SCAN_TIMEOUT {
            sleep(Duration::from_millis(1));
        }
        self.update(App::catch_up);
    }

    /// Waits for any one job, and returns whether one has ended.
    pub fn collect_one(&mut self, timeout: Duration) -> bool {
        let Some(completion) = self.jobs.wait(timeout) else { return false };
        self.update(completion);
        true
    }

    /// Takes in the jobs that have ended, and waits up to `timeout` for those that the next frame
    /// should show. Returns whether any job has ended.
    pub fn collect(&mut self, timeout: Duration) -> bool {
        let start = Instant::now();
        let mut any_ended = false;
        loop {
            let is_awaited = self.jobs.busy().iter().any(|kind| JobKind::AWAITED.contains(kind));
            let remaining = timeout.saturating_sub(start.elapsed());
            if !self.collect_one(if is_awaited { remaining } else { Duration::ZERO }) {
                return any_ended;
            }
            any_ended = true;
        }
    }

    /// Whether an event can be handled while the last step is still being worked out. Of the keys,
    /// only those that go to another step can.
    pub fn can_handle_early(&self, event: &Event) -> bool {
        if self.jobs.busy().contains(&JobKind::Timeline) {
            return false;
        }
        let Some(key) = event.as_key_event() else { return true };
        matches!(self.config.keys.action(key.into()), Some(Action::NextStep | Action::PreviousStep))
    }

    /// Returns whether the screen may look different now.
    pub fn handle(&mut self, event: Event) -> bool {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.message = None;
                self.press(key);
                self.mouse = None;
            }
            Event::Mouse(mouse) => return self.move_mouse(mouse),
            Event::Paste(_) => self.perform(Gesture::Type(event)),
            _ => {}
        }
        true
    }

    fn press(&mut self, key: KeyEvent) {
        let is_typing = self.app.is_typing();
        let is_letter = matches!(key.code, KeyCode::Char(_))
            && !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
        let edits_text = is_letter
            || matches!(key.code, KeyCode::Backspace | KeyCode::Left | KeyCode::Right)
            || matches!(key.code, KeyCode::Home | KeyCode::End);
        // Enter and Esc end typing, however the keys are bound.
        let action = match key.code {
            KeyCode::Enter if is_typing => Some(Action::Follow),
            KeyCode::Esc if is_typing => Some(Action::Cancel),
            _ => self.config.keys.action(key.into()),
        };
        match action {
            // A key such as Ctrl-C quits from any dialog, where a letter would only close it.
            Some(Action::Quit) if !is_letter => self.requests.push(TerminalRequest::Quit),
            Some(action) if !(is_typing && edits_text) => self.perform(Gesture::Act(action)),
            _ => self.perform(Gesture::Type(Event::Key(key))),
        }
    }

    fn move_mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) -> bool {
        let earlier = self.hovered();
        self.mouse = Some((column, row).into());
        let over = self.hovered();
        let gesture = match (kind, over) {
            (MouseEventKind::Down(MouseButton::Left), Some(target)) => {
                self.message = None;
                match target {
                    MouseTarget::Action(action) => Gesture::Act(action),
                    _ => Gesture::Click(target),
                }
            }
            (MouseEventKind::ScrollDown, _) => Gesture::Wheel { over, is_down: true },
            (MouseEventKind::ScrollUp, _) => Gesture::Wheel { over, is_down: false },
            (MouseEventKind::ScrollRight, _) => Gesture::Act(Action::ScrollRight),
            (MouseEventKind::ScrollLeft, _) => Gesture::Act(Action::ScrollLeft),
            _ => return over != earlier,
        };
        self.perform(gesture);
        true
    }

    fn perform(&mut self, gesture: Gesture) {
        match gesture {
            Gesture::Act(Action::Suspend) => self.requests.push(TerminalRequest::Suspend),
            Gesture::Act(Action::Redraw) => self.requests.push(TerminalRequest::Reset),
            Gesture::Act(Action::Mouse) => {
                self.has_mouse = !self.has_mouse;
                let text =
                    if self.has_mouse { "The mouse is on." } else { "The mouse now selects text." };
                self.message = Some(Message { text: text.into(), is_error: false });
                self.requests.push(TerminalRequest::Reset);
            }
            _ => self.update(|app, cx| app.update(&gesture, cx)),
        }
    }

    /// Fits the app to a frame, and then draws it.
    pub fn render(&mut self, frame: &mut Frame) {
        let main = Rect { height: frame.area().height.saturating_sub(1), ..frame.area() };
        // The wheel and jumps move the code under a pointer that stands still, hence a second try.
        for _ in 0..2 {
            let hovered = self.hovered();
            self.update(|app, cx| app.fit(main, cx));
            self.targets = self.draw(frame);
            if self.hovered() == hovered {
                break;
            }
        }
    }

    fn draw(&self, frame: &mut Frame) -> MouseTargets {
        frame.buffer_mut().reset();
        let mut canvas = Canvas::new(frame.buffer_mut(), &self.config);
        self.app.draw(&mut canvas);
        let hints = self.app.hints(&self.jobs.busy());
        // There are no hints while a prompt has the bottom line.
        if !hints.is_empty() {
            match &self.message {
                Some(message) => footer::message(&mut canvas, message),
                None => footer::hints(&mut canvas, &hints, self.app.activity(self.jobs.status())),
            }
        }
        let Canvas { targets, caret, .. } = canvas;
        if let Some(caret) = caret {
            frame.set_cursor_position(caret);
        }
        targets
    }
}
