//! Hands each key and mouse event to whatever is on top.

use super::jobs::Lane;
use super::overlay::{
    Choice, Menu, Overlay, Page, Pager, Prompt, Purpose, Subject, moved, shifted,
};
use super::stepping::Cursor;
use super::{Action, App, Effect, Target, menus};
use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

/// Lines for each notch of the wheel.
const WHEEL: usize = 3;

impl App {
    /// Returns whether the screen may look different now.
    pub(super) fn handle(&mut self, event: Event) -> bool {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                self.message = None;
                self.key(key);
                self.pointer = None;
            }
            Event::Mouse(mouse) => return self.mouse(mouse),
            Event::Paste(text) => self.type_in(|input| {
                for character in text.chars().filter(|c| !c.is_control()).take(4096) {
                    input.handle(InputRequest::InsertChar(character));
                }
            }),
            _ => {}
        }
        true
    }

    /// Whether an event can be handled while the last step is still being worked out.
    pub(super) fn only_steps(&self, event: &Event) -> bool {
        let action = event.as_key_event().map(|key| self.config.keys.action(key.into()));
        let steps = matches!(action, None | Some(Some(Action::NextStep | Action::PreviousStep)));
        steps && !self.jobs.is_busy(Lane::Timeline)
    }

    fn key(&mut self, key: KeyEvent) {
        let action = self.config.keys.action(key.into());
        let is_letter = matches!(key.code, KeyCode::Char(_))
            && !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
        let is_typing = match self.overlays.last() {
            Some(Overlay::Prompt(Prompt { purpose: Purpose::Overwrite(path, text), .. }))
                if is_letter =>
            {
                let (path, text) = (path.clone(), text.clone());
                self.overlays.pop();
                return match key.code {
                    KeyCode::Char('y' | 'Y') => self.save(path, text, true),
                    _ => self.say("Nothing was saved."),
                };
            }
            Some(Overlay::Prompt(_)) => true,
            Some(Overlay::Menu(menu)) => menu.typing,
            _ => false,
        };
        let edits = is_letter
            || matches!(key.code, KeyCode::Backspace | KeyCode::Left | KeyCode::Right)
            || matches!(key.code, KeyCode::Home | KeyCode::End);
        match action {
            // However the keys are bound, typing can be ended.
            _ if is_typing && key.code == KeyCode::Enter => self.act(Action::Follow),
            _ if is_typing && key.code == KeyCode::Esc => self.act(Action::Cancel),
            // Unlike a letter, such a key means the same in every overlay.
            Some(Action::Quit) if !is_letter => self.effects.push(Effect::Quit),
            Some(action) if !(is_typing && edits) => self.act(action),
            _ => self.type_in(|input| _ = input.handle_event(&Event::Key(key))),
        }
    }

    fn type_in(&mut self, edit: impl FnOnce(&mut Input)) {
        match self.overlays.last_mut() {
            Some(Overlay::Prompt(prompt)) => edit(&mut prompt.input),
            Some(Overlay::Menu(menu)) if menu.typing => {
                edit(&mut menu.filter);
                menu.selected = 0;
                menu.refilter();
            }
            _ => {}
        }
    }

    fn act(&mut self, action: Action) {
        let is_home = self.session.is_none() && self.overlays.len() == 1;
        match (self.overlays.last_mut(), action) {
            (None, _) | (_, Action::Suspend | Action::Redraw | Action::Mouse) => {
                self.command(action)
            }
            (Some(Overlay::Menu(_)), Action::Help) => self.command(action),
            (Some(Overlay::Menu(_)), Action::NextPage | Action::PreviousPage) => {
                self.command(action)
            }
            (_, Action::Quit) if is_home => self.effects.push(Effect::Quit),
            (Some(Overlay::Menu(menu)), Action::Cancel) if is_home => {
                menu.typing = false;
                menu.filter.reset();
                menu.refilter();
            }
            (_, Action::Cancel | Action::Quit) => drop(self.overlays.pop()),
            (Some(Overlay::Pager(_)), Action::Follow | Action::Help) => drop(self.overlays.pop()),
            (Some(Overlay::Pager(Pager { page: Page::Prose(text), .. })), Action::Copy) => {
                let text = text.join("\n");
                self.copy(text);
            }
            (Some(Overlay::Pager(pager)), _) => {
                pager.top =
                    moved(action, pager.top, usize::MAX / 2, pager.height).unwrap_or(pager.top);
                pager.column = match action {
                    Action::NextStep => shifted(Action::ScrollRight, pager.column),
                    Action::PreviousStep => shifted(Action::ScrollLeft, pager.column),
                    _ => shifted(action, pager.column),
                }
                .unwrap_or(pager.column);
            }
            (Some(Overlay::Prompt(_)), Action::Follow) => self.submit(),
            (Some(Overlay::Prompt(_)), _) => {}
            (Some(Overlay::Menu(menu)), Action::Search) => menu.typing = true,
            (Some(Overlay::Menu(menu)), Action::Follow) => {
                let chosen = menu.item(menu.selected).map(|item| item.choice.clone());
                let typed = (menu.subject == Subject::Passes).then(|| menu.filter.value().into());
                if let Some(choice) = chosen.or(typed.map(Choice::Run)) {
                    self.choose(choice);
                }
            }
            (Some(Overlay::Menu(menu)), Action::NextLink) => {
                if let Some(Choice::Run(name)) = menu.item(menu.selected).map(|item| &item.choice) {
                    menu.filter = Input::new(menus::spelled_out(&self.config, name));
                    menu.refilter();
                }
            }
            (Some(Overlay::Menu(menu)), _) => {
                let to = moved(action, menu.selected, menu.matches(), menu.height);
                menu.selected = to.unwrap_or(menu.selected);
            }
        }
    }

    fn submit(&mut self) {
        let Some(Overlay::Prompt(prompt)) = self.overlays.pop() else { return };
        let text = prompt.input.value().trim().to_owned();
        match prompt.purpose {
            Purpose::Option(key) => self.set_option(key, &text),
            Purpose::Input(name) => self.set_input(name, &text),
            _ if text.is_empty() => {}
            Purpose::Search => {
                self.view.search = text;
                self.search(true);
            }
            Purpose::Find => self.find(text),
            Purpose::Save(content) => self.save(text.into(), content, false),
            Purpose::Overwrite(..) => {}
        }
    }

    fn choose(&mut self, choice: Choice) {
        match choice {
            Choice::Sample(sample) => self.open_sample(sample),
            Choice::Home => {
                self.overlays.push(Overlay::Menu(menus::home(&self.bookmarks, self.config.theme)))
            }
            Choice::Lesson(number) => self.open_lesson(number),
            Choice::Shader(shader) => self.open_shader(shader),
            Choice::Run(text) => self.run_passes(&text),
            Choice::Option(key) => self.change_option(key),
            Choice::Input(choice) => self.choose_input(choice),
            Choice::Go(destination) => {
                self.overlays.clear();
                self.jump(destination);
            }
            Choice::Point(place) => {
                self.overlays.clear();
                self.point_at(place);
            }
        }
    }

    /// The open menu on a subject.
    pub(super) fn menu(&mut self, subject: Subject) -> Option<&mut Menu> {
        self.overlays.iter_mut().find_map(|overlay| match overlay {
            Overlay::Menu(menu) if menu.subject == subject => Some(menu),
            _ => None,
        })
    }

    fn mouse(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) -> bool {
        let earlier = self.hovered().cloned();
        self.pointer = Some((column, row).into());
        let target = self.hovered().cloned();
        match kind {
            MouseEventKind::Down(MouseButton::Left) => {
                self.message = None;
                target.into_iter().for_each(|target| self.click(target));
            }
            MouseEventKind::ScrollDown | MouseEventKind::ScrollUp => {
                self.wheel(target, kind == MouseEventKind::ScrollDown);
            }
            MouseEventKind::ScrollRight => self.act(Action::ScrollRight),
            MouseEventKind::ScrollLeft => self.act(Action::ScrollLeft),
            _ => return target != earlier,
        }
        true
    }

    fn click(&mut self, target: Target) {
        match (target, self.overlays.last()) {
            (Target::Action(action), _) => self.act(action),
            (Target::Outside, Some(_)) => self.act(Action::Cancel),
            (Target::Item(index), Some(Overlay::Menu(menu))) => {
                if let Some(item) = menu.item(index) {
                    self.choose(item.choice.clone());
                }
            }
            (Target::Code { index, side, .. }, None) => {
                self.steer(|panes| {
                    (panes.cursor, panes.side) =
                        (index.min(panes.shown.len().saturating_sub(1)), side);
                    panes.unfold()
                });
            }
            (Target::Link(side, line), None) => self.point_at((side, line)),
            // The timeline may have changed since the frame was drawn.
            (Target::Step(step), None)
                if self.session.as_ref().is_some_and(|s| s.timeline.steps().any(|s| s == step)) =>
            {
                self.go(step.into(), Cursor::Carried);
            }
            _ => {}
        }
    }

    fn wheel(&mut self, target: Option<Target>, down: bool) {
        let line = if down { Action::Down } else { Action::Up };
        match (target, self.overlays.last()) {
            (_, Some(Overlay::Pager(_))) => (0..WHEEL).for_each(|_| self.act(line)),
            (_, Some(_)) => self.act(line),
            (Some(Target::Step(_) | Target::Action(Action::AllSteps)), None) => {
                self.step(if down { Action::NextStep } else { Action::PreviousStep });
            }
            _ => {
                if let Some(panes) = self.session.as_mut().and_then(|s| s.panes.as_mut()) {
                    panes.scroll_to(if down {
                        panes.top + WHEEL
                    } else {
                        panes.top.saturating_sub(WHEEL)
                    });
                }
            }
        }
    }
}
