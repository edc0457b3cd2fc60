//! Hands events and finished jobs to the app, carries out its effects, and draws frames.
//! A real terminal and `Headless` both run on this.

use super::app::App;
use super::context::{Context, Effect, Lane, Message, Request};
use super::footer;
use super::jobs::Jobs;
use super::widgets::{Canvas, Gesture, Pointer, Target, Targets};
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
const SCAN_PATIENCE: Duration = Duration::from_millis(30);

pub struct MainLoop {
    pub app: App,
    pub has_mouse: bool,
    /// What the owner of the terminal has yet to do.
    pub requests: Vec<Request>,
    config: Arc<Config>,
    jobs: Jobs<App>,
    message: Option<Message>,
    /// What the last frame drew where.
    targets: Targets,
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
            targets: Targets::default(),
            mouse: None,
        }
    }

    /// The one way to change the app.
    pub fn update(&mut self, change: impl FnOnce(&mut App, &mut Context<App>)) {
        let (config, busy) = (self.config.clone(), self.jobs.busy());
        let mut cx = Context { config, pointer: self.pointer(), busy, effects: Vec::new() };
        change(&mut self.app, &mut cx);
        self.app.react(&mut cx);
        for effect in cx.effects {
            match effect {
                Effect::Job(lane, job) => self.jobs.replace(lane, job),
                Effect::Say(message) => self.message = Some(message),
                Effect::Terminal(request) => self.requests.push(request),
            }
        }
    }

    fn pointer(&self) -> Option<Pointer> {
        Some(self.targets.pointer(self.mouse?))
    }

    fn hovered(&self) -> Option<Target> {
        self.pointer()?.target
    }

    /// Whether the screen may change without an event.
    pub fn is_busy(&self) -> bool {
        !self.jobs.is_idle() || self.app.is_behind_its_log()
    }

    /// Gives a small file the time to be read, so that the first frame is the real one.
    pub fn warm_up(&mut self) {
        let start = Instant::now();
        while self.app.is_reading() && start.elapsed() < SCAN_PATIENCE {
            sleep(Duration::from_millis(1));
        }
        self.update(App::catch_up);
    }

    /// Waits for any one job, and returns whether one has ended.
    pub fn collect_one(&mut self, patience: Duration) -> bool {
        let Some(outcome) = self.jobs.wait(patience) else { return false };
        self.update(outcome);
        true
    }

    /// Takes in the jobs that have ended, and waits a little for those that the user waits for.
    pub fn collect(&mut self, patience: Duration) -> bool {
        let (start, mut any) = (Instant::now(), false);
        loop {
            let is_awaited = self.jobs.busy().iter().any(|lane| Lane::AWAITED.contains(lane));
            let left = patience.saturating_sub(start.elapsed());
            if !self.collect_one(if is_awaited { left } else { Duration::ZERO }) {
                return any;
            }
            any = true;
        }
    }

    /// Whether an event can be handled while the last step is still being worked out.
    pub fn only_steps(&self, event: &Event) -> bool {
        let action = event.as_key_event().map(|key| self.config.keys.action(key.into()));
        let steps = matches!(action, None | Some(Some(Action::NextStep | Action::PreviousStep)));
        steps && !self.jobs.busy().contains(&Lane::Timeline)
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
        let edits = is_letter
            || matches!(key.code, KeyCode::Backspace | KeyCode::Left | KeyCode::Right)
            || matches!(key.code, KeyCode::Home | KeyCode::End);
        let gesture = match self.config.keys.action(key.into()) {
            // However the keys are bound, typing can be ended.
            _ if is_typing && key.code == KeyCode::Enter => Gesture::Act(Action::Follow),
            _ if is_typing && key.code == KeyCode::Esc => Gesture::Act(Action::Cancel),
            // Unlike a letter, such a key means the same in every dialog.
            Some(Action::Quit) if !is_letter => return self.requests.push(Request::Quit),
            Some(action) if !(is_typing && edits) => Gesture::Act(action),
            _ => Gesture::Type(Event::Key(key)),
        };
        self.perform(gesture);
    }

    fn move_mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) -> bool {
        let earlier = self.hovered();
        self.mouse = Some((column, row).into());
        let over = self.hovered();
        let gesture = match (kind, over) {
            (MouseEventKind::Down(MouseButton::Left), Some(target)) => {
                self.message = None;
                match target {
                    Target::Action(action) => Gesture::Act(action),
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
            Gesture::Act(Action::Suspend) => self.requests.push(Request::Suspend),
            Gesture::Act(Action::Redraw) => self.requests.push(Request::Reset),
            Gesture::Act(Action::Mouse) => {
                self.has_mouse = !self.has_mouse;
                let text =
                    if self.has_mouse { "The mouse is on." } else { "The mouse now selects text." };
                self.message = Some(Message { text: text.into(), is_complaint: false });
                self.requests.push(Request::Reset);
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

    fn draw(&self, frame: &mut Frame) -> Targets {
        frame.buffer_mut().reset();
        let mut canvas = Canvas::new(frame.buffer_mut(), &self.config);
        self.app.draw(&mut canvas);
        let hints = self.app.hints(&self.jobs.busy());
        match &self.message {
            // A prompt has the bottom line.
            _ if hints.is_empty() => {}
            Some(message) => footer::message(&mut canvas, message),
            None => {
                let job = self.jobs.status();
                footer::hints(&mut canvas, &hints, self.app.activity(job));
            }
        }
        let Canvas { targets, caret, .. } = canvas;
        if let Some(caret) = caret {
            frame.set_cursor_position(caret);
        }
        targets
    }
}
