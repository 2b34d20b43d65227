//! A form that is one call of the API. After a refusal it shows why, with all that was typed but secrets.
//!
//! ```ignore
//! view.form("Save", "PATCH", format!("workspaces/{id}")).text("name", "Name", &name).required().check("auto-apply", "Apply at once", on)
//! ```

use maud::{Markup, Render, html};
use serde_json::Value;

use super::choices::{Choices, pairs};
use super::submit::{self, Submission, fingerprint};
use super::view::View;
use crate::route::page::{local, own_form};

pub struct Form<'a> {
    view: &'a View<'a>,
    /// On its button. With its call, it tells the form from the others on its page.
    verb: String,
    hidden: Vec<(String, String)>,
    fields: Vec<Field>,
    class: &'static str,
    fold: Option<String>,
    /// This very form, as it has just been sent.
    sent: Option<&'a Submission>,
    /// Whether its fields are drawn from a record, which someone else may change before it is sent.
    edits: bool,
}

struct Field {
    name: String,
    label: String,
    control: Control,
    hint: Option<Markup>,
    example: Option<String>,
    is_required: bool,
}

enum Control {
    /// With the input's type.
    Line(&'static str, String),
    Area(String),
    Check(bool),
    Select(Choices, String),
    Several(Choices, Vec<String>),
    Markup(Markup),
}

impl View<'_> {
    /// `path` is below the API. Afterwards the browser comes back to this page.
    pub fn form(&self, verb: &str, method: &str, path: impl AsRef<str>) -> Form<'_> {
        self.form_for(verb, format!("{method} {}", path.as_ref()))
    }

    /// One that goes to the action of [`page_with`](super::view::page_with).
    pub fn own_form(&self, verb: &str) -> Form<'_> {
        self.form_for(verb, submit::OWN.into())
    }

    fn form_for(&self, verb: &str, call: String) -> Form<'_> {
        let is_this = |it: &&Submission| it.get(submit::CALL) == Some(&call) && it.get(submit::NAME) == Some(verb);
        let (sent, edits) = (self.submission.filter(is_this), call == submit::OWN || call.starts_with("PATCH "));
        let hidden = vec![(submit::CALL.into(), call), (submit::NAME.into(), verb.into())];
        Form { view: self, verb: verb.into(), hidden, fields: Vec::new(), class: "primary", fold: None, sent, edits }
    }
}

/// What it is sent with, and what happens afterwards.
impl Form<'_> {
    fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.hidden.push((name.into(), value.into()));
        self
    }

    /// An attribute that the user does not choose. The empty name is the whole body.
    pub fn fixed(self, name: &str, value: impl Into<Value>) -> Self {
        self.with(&format!("{name}:json"), value.into().to_string())
    }

    /// Where the browser goes. `{id}` and `{name}` are those of the record that the API answers with.
    pub fn then(self, target: impl Into<String>) -> Self {
        self.with(submit::THEN, target)
    }

    /// What the next page says.
    pub fn news(self, sentence: &str) -> Self {
        self.with(submit::NEWS, sentence)
    }

    /// Shows this attribute of the answer once, as a secret to copy.
    pub fn reveal(self, attribute: &str) -> Self {
        self.with(submit::REVEAL, attribute)
    }

    /// It is destructive, so a page with this warning asks again.
    pub fn confirm(self, warning: impl Into<String>) -> Self {
        Form { class: "danger", ..self }.with(submit::WARNING, warning)
    }

    /// The same for what cannot be undone, and that page has a name typed.
    pub fn confirm_by_typing(self, warning: impl Into<String>, name: &str) -> Self {
        self.confirm(warning).with(submit::WORD, name)
    }

    /// It is not the page's main action.
    pub fn quiet(self) -> Self {
        Form { class: "", ..self }
    }

    /// It is hidden until this is clicked.
    pub fn folded(self, summary: &str) -> Self {
        Form { fold: Some(summary.into()), ..self }
    }
}

/// Its fields. A name is an attribute's, with dots for nesting.
impl Form<'_> {
    fn field(mut self, name: &str, kind: &str, label: &str, control: Control) -> Self {
        let name = if kind.is_empty() || name.contains(':') { name.into() } else { format!("{name}:{kind}") };
        self.fields.push(Field { name, label: label.into(), control, hint: None, example: None, is_required: false });
        self
    }

    fn last(mut self, change: impl FnOnce(&mut Field)) -> Self {
        if let Some(field) = self.fields.last_mut() {
            change(field);
        }
        self
    }

    /// Trimmed. When it is empty, `name:some` leaves the attribute out and `name:null` makes it null.
    pub fn text(self, name: &str, label: &str, value: &str) -> Self {
        self.field(name, "", label, Control::Line("text", value.into()))
    }

    pub fn email(self, name: &str, label: &str, value: &str) -> Self {
        self.field(name, "", label, Control::Line("email", value.into()))
    }

    pub fn number(self, name: &str, label: &str, value: Option<i64>) -> Self {
        self.field(name, "number", label, Control::Line("number", value.map(|it| it.to_string()).unwrap_or_default()))
    }

    /// It is never sent back, and is left out when it is empty.
    pub fn secret(self, name: &str, label: &str) -> Self {
        self.field(name, "secret", label, Control::Line("password", String::new()))
    }

    /// Just as it is typed. `name:secret` is left out when it is empty, and is never sent back.
    pub fn area(self, name: &str, label: &str, value: &str) -> Self {
        self.field(name, "exact", label, Control::Area(value.into()))
    }

    /// A list, with an item on each line.
    pub fn lines(self, name: &str, label: &str, items: &[String]) -> Self {
        self.field(name, "lines", label, Control::Area(items.join("\n")))
    }

    pub fn check(self, name: &str, label: &str, is_on: bool) -> Self {
        self.field(name, "flag", label, Control::Check(is_on))
    }

    /// Each choice is a value and its label.
    pub fn select(
        self,
        name: &str,
        label: &str,
        all: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
        chosen: &str,
    ) -> Self {
        let mut all = pairs(all);
        // A browser would send the first choice in its place.
        if !chosen.is_empty() && !all.iter().any(|(value, _)| value == chosen) {
            all.push((chosen.into(), "As it is now".into()));
        }
        self.field(name, "", label, Control::Select(all, chosen.into()))
    }

    /// A list of the values that are ticked. The empty name makes it the whole body.
    pub fn several(
        self,
        name: &str,
        label: &str,
        all: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
        chosen: &[String],
    ) -> Self {
        self.field(name, "list", label, Control::Several(pairs(all), chosen.into()))
    }

    /// Words or a heading between the fields.
    pub fn markup(self, markup: Markup) -> Self {
        self.field("", "", "", Control::Markup(markup))
    }

    /// This and the next two are about the last field.
    pub fn hint(self, hint: impl Render) -> Self {
        self.last(|field| field.hint = Some(hint.render()))
    }

    pub fn example(self, example: &str) -> Self {
        self.last(|field| field.example = Some(example.into()))
    }

    pub fn required(self) -> Self {
        self.last(|field| field.is_required = true)
    }
}

impl Field {
    /// Of what a browser sends for it if it is left alone.
    fn fingerprint(&self) -> Option<String> {
        Some(match &self.control {
            Control::Line(_, value) | Control::Area(value) | Control::Select(_, value) => fingerprint([&**value]),
            Control::Check(is_on) => fingerprint([if *is_on { "true" } else { "false" }]),
            Control::Several(_, chosen) => fingerprint(chosen.iter().map(String::as_str)),
            Control::Markup(_) => return None,
        })
    }

    fn draw(&self, refused: Option<&Submission>) -> Markup {
        let Field { name, label, example, is_required, .. } = self;
        let refused = refused.filter(|it| !it.has_left_alone(name));
        let typed = refused.filter(|_| !name.ends_with(":secret")).and_then(|it| it.get(name));
        let hint = html! { @if let Some(hint) = &self.hint { small { (hint) } } };
        let field = |control: Markup| html! { label.field { span { (label) } (control) (hint) } };
        match &self.control {
            Control::Line(kind, value) => field(html! {
                input type=(kind) name=(name) value=(typed.unwrap_or(value)) placeholder=[example] required[*is_required]
                    autocomplete=(if *kind == "password" { "new-password" } else { "off" }) autocapitalize="none";
            }),
            // A browser drops the first line break of a text area.
            Control::Area(value) => field(html! {
                textarea name=(name) rows=(typed.unwrap_or(value).lines().count().clamp(2, 16)) placeholder=[example]
                    required[*is_required] spellcheck="false" autocapitalize="none" { "\n" (typed.unwrap_or(value)) }
            }),
            Control::Select(all, chosen) => field(html! {
                select name=(name) required[*is_required] {
                    @for (value, label) in all { option value=(value) selected[value == typed.unwrap_or(chosen)] { (label) } }
                }
            }),
            Control::Check(is_on) => html! {
                input type="hidden" name=(name) value="false";
                label.check {
                    input type="checkbox" name=(name) value="true" checked[typed.map_or(*is_on, |it| it == "true")];
                    span { (label) (hint) }
                }
            },
            Control::Several(all, chosen) => html! {
                fieldset {
                    legend { (label) }
                    input type="hidden" name=(name) value="";
                    div.choices { @for (value, label) in all {
                        @let is_on = refused.map_or(chosen.contains(value), |it| it.all(name).any(|it| it == value));
                        label.check { input type="checkbox" name=(name) value=(value) checked[is_on]; span { (label) } }
                    } }
                    @if all.is_empty() { small { "There are none yet. " } }
                    (hint)
                }
            },
            Control::Markup(markup) => markup.clone(),
        }
    }
}

impl Render for Form<'_> {
    fn render(&self) -> Markup {
        let drawn = self.fields.iter().filter(|_| self.edits).filter_map(|it| Some((it, it.fingerprint()?)));
        let drawn = Vec::from_iter(drawn);
        if let Some(sent) = self.sent {
            drawn.iter().for_each(|(field, now)| sent.compare(&field.name, &field.label, now));
        }
        let refused = self.sent.filter(|it| it.refusal.is_some());
        // A form that is only a button has no room for it.
        let refusal = refused.filter(|_| !self.fields.is_empty()).and_then(|it| it.refusal.as_ref());
        self.view.has_told.set(self.view.has_told.get() || refusal.is_some());
        let fields = html! {
            @for (name, value) in &self.hidden { input type="hidden" name=(name) value=(value); }
            @for (field, now) in &drawn { input type="hidden" name={ (submit::DRAWN) (field.name) } value=(now); }
            @if let Some(refusal) = refusal { p.notice.bad role="alert" tabindex="-1" autofocus { (refusal) } }
            @for field in &self.fields { (field.draw(refused)) }
            button class=(self.class) { (self.verb) }
        };
        let form = own_form(self.view.call, local(Some(&self.view.call.target)), fields);
        match &self.fold {
            Some(summary) => html! { details.fold open[refusal.is_some()] { summary { (summary) } (form) } },
            None => form,
        }
    }
}
