//! The least that a browser needs: cookies, redirects, links and forms.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use craton_http::{Client, TlsSettings, Url, form_urlencoded};
use regex::Regex;
use rustls::{ClientConfig, ClientConnection, StreamOwned};

use crate::server::harness::Server;

#[derive(Clone)]
pub struct Browser {
    base: Url,
    tls: Arc<ClientConfig>,
    /// By name. Every server here is on one host, and cookies know no ports.
    pub cookies: BTreeMap<String, String>,
    /// Sent with every request.
    pub headers: Vec<String>,
}

pub struct Page {
    pub url: Url,
    pub status: u16,
    pub text: String,
    head: Vec<String>,
}

fn unescape(text: &str) -> String {
    text.replace("&quot;", "\"").replace("&amp;", "&")
}

impl Page {
    pub fn headers(&self, name: &str) -> Vec<&str> {
        let pairs = self.head.iter().filter_map(|line| line.split_once(':'));
        pairs.filter(|(it, _)| it.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim()).collect()
    }

    pub fn location(&self) -> Option<Url> {
        self.headers("location").first().map(|location| self.url.join(location).unwrap())
    }

    #[track_caller]
    pub fn says(&self, status: u16, words: &str) {
        assert!(self.status == status && self.text.contains(words), "{} {} {}", self.url, self.status, self.text);
    }

    /// The action and the hidden fields of the form that has these words in it.
    #[track_caller]
    pub fn form(&self, words: &str) -> (Url, Vec<(String, String)>) {
        let mut forms = self.text.split("<form").skip(1).filter_map(|rest| rest.split("</form>").next());
        let form = forms.find(|form| form.contains(words)).unwrap_or_else(|| panic!("no {words} in {}", self.text));
        let action = Regex::new(r#"action="([^"]*)""#).unwrap().captures(form).unwrap();
        let hidden = Regex::new(r#"type="hidden" name="([^"]*)" value="([^"]*)""#).unwrap();
        let fields = hidden.captures_iter(form).map(|field| (field[1].into(), unescape(&field[2])));
        (self.url.join(&unescape(&action[1])).unwrap(), fields.collect())
    }

    #[track_caller]
    pub fn link(&self, words: &str) -> String {
        let link = Regex::new(&format!(r#"<a [^>]*href="([^"]*)">[^<]*{words}"#)).unwrap().captures(&self.text);
        unescape(&link.unwrap_or_else(|| panic!("no {words} in {}", self.text))[1])
    }
}

fn exchange(mut stream: impl Read + Write, request: &str, url: Url) -> Page {
    stream.write_all(request.as_bytes()).unwrap();
    let mut stream = BufReader::new(stream);
    let head: Vec<_> = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    // A stock CLI may close its port as soon as it has its code, before or while it answers.
    let status = head.first().map(|line| line.split(' ').nth(1).unwrap().parse().unwrap());
    assert!(status.is_some() || (url.scheme(), url.path()) == ("http", "/login"), "{url} gave no answer");
    let mut page = Page { url, status: status.unwrap_or_default(), text: String::new(), head };
    let length = page.headers("content-length").first().map_or(u64::MAX, |length| length.parse().unwrap());
    let _ = stream.take(length).read_to_string(&mut page.text);
    page
}

impl Browser {
    pub fn new(server: &Server) -> Browser {
        let trust = TlsSettings { authorities: std::fs::read(server.authority()).ok(), ..TlsSettings::default() };
        let tls = Arc::new(Client::new(&|_| None).tls_config(&trust, false).unwrap());
        let base = Url::parse(&format!("https://{}", server.host)).unwrap();
        Browser { base, tls, cookies: BTreeMap::new(), headers: Vec::new() }
    }

    /// With the page that it has opened, by way of the sign-in page.
    pub fn with_token(server: &Server, token: &str, target: &str) -> (Browser, Page) {
        let mut browser = Browser::new(server);
        let page = browser.open(target);
        let page = browser.submit(&page, "with the token", &[("token", token)]);
        (browser, page)
    }

    /// One request. With a form it is a `POST`.
    pub fn send(&mut self, target: &str, form: Option<String>) -> Page {
        let url = self.base.join(target).unwrap();
        let host = url.host_str().unwrap().to_owned();
        assert!(matches!(&*host, "127.0.0.1" | "localhost"), "the browser was sent to {url}");
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let (method, body) = form.map_or(("GET", String::new()), |form| ("POST", form));
        let request = format!(
            "{method} {}{} HTTP/1.0\r\nHost: {}\r\nCookie: {}\r\n{}\
             Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {}\r\n\r\n{body}",
            url.path(),
            url.query().map(|query| format!("?{query}")).unwrap_or_default(),
            url.authority(),
            cookies.join("; "),
            String::from_iter(self.headers.iter().map(|line| format!("{line}\r\n"))),
            body.len(),
        );
        let stream = TcpStream::connect((&*host, url.port().unwrap())).unwrap();
        stream.set_nodelay(true).unwrap();
        let page = if url.scheme() == "https" {
            let connection = ClientConnection::new(self.tls.clone(), host.try_into().unwrap()).unwrap();
            exchange(StreamOwned::new(connection, stream), &request, url)
        } else {
            exchange(stream, &request, url)
        };
        for cookie in page.headers("set-cookie") {
            let (name, value) = cookie.split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.insert(name.into(), value.into());
        }
        self.cookies.retain(|_, value| !value.is_empty());
        page
    }

    pub fn follow(&mut self, mut page: Page) -> Page {
        while let Some(location) = page.location() {
            page = self.send(location.as_str(), None);
        }
        page
    }

    pub fn open(&mut self, target: &str) -> Page {
        let page = self.send(target, None);
        self.follow(page)
    }

    /// Sends the form that has these words in it, and follows no redirect.
    #[track_caller]
    pub fn post(&mut self, page: &Page, words: &str, fields: &[(&str, &str)]) -> Page {
        let ((action, hidden), mut form) = (page.form(words), form_urlencoded::Serializer::new(String::new()));
        self.send(action.as_str(), Some(form.extend_pairs(hidden).extend_pairs(fields).finish()))
    }

    #[track_caller]
    pub fn submit(&mut self, page: &Page, words: &str, fields: &[(&str, &str)]) -> Page {
        let page = self.post(page, words, fields);
        self.follow(page)
    }

    #[track_caller]
    pub fn sign_in(&mut self, name: &str, password: &str) -> Page {
        let page = self.open("/sign-in?next=/account");
        self.submit(&page, "username", &[("username", name), ("password", password)])
    }

    pub fn user(&mut self) -> Option<String> {
        let page = self.open("/account");
        Regex::new("signed in as <strong>(.*?)<").unwrap().captures(&page.text).map(|name| name[1].into())
    }
}
