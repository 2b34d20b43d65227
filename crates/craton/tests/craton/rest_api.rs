//! An API on loopback for the real `restapi` provider. It keeps count of what it is asked, and can limit its rate.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::backends::mock::{Reply, Request, listen};
use crate::sandbox::Sandbox;

pub struct RestApi {
    books: Arc<Mutex<Books>>,
    port: u16,
}

#[derive(Default)]
pub struct Books {
    pub objects: BTreeMap<String, Value>,
    /// Each change that was asked for, such as `POST 21`, with how many objects there were after it.
    pub changes: Vec<(String, usize)>,
    pub reads: usize,
    /// How many requests a second are answered. The others get 429.
    pub rate: Option<usize>,
    pub refusals: usize,
    /// How long each answer takes.
    pub delay: Duration,
    pub most_at_once: usize,
    at_once: usize,
    answered: Vec<Instant>,
    created: usize,
}

impl Books {
    fn answer(&mut self, request: &Request) -> Reply {
        self.answered.retain(|time| time.elapsed() < Duration::from_secs(1));
        if self.rate.is_some_and(|rate| self.answered.len() >= rate) {
            self.refusals += 1;
            return Reply::new(429, "{}");
        }
        self.answered.push(Instant::now());
        let mut object: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let mut id = request.target.rsplit('/').next().unwrap().to_owned();
        match &*request.method {
            "GET" => {
                self.reads += 1;
                return self.objects.get(&id).map_or(Reply::new(404, ""), |it| Reply::new(200, it.to_string()));
            }
            "DELETE" => drop(self.objects.remove(&id)),
            method => {
                // Like many services, it takes a name that it knows for an update.
                if method == "POST" {
                    self.created += 1;
                    id = object["name"].as_str().map_or(self.created.to_string(), String::from);
                }
                object["id"] = json!(id);
                self.objects.insert(id.clone(), object.clone());
            }
        }
        self.changes.push((format!("{} {id}", request.method), self.objects.len()));
        Reply::new(200, object.to_string())
    }
}

impl RestApi {
    pub fn start() -> RestApi {
        let books = Arc::<Mutex<Books>>::default();
        let shared = books.clone();
        let port = listen(move |request| {
            let delay = {
                let mut books = shared.lock().unwrap();
                books.at_once += 1;
                books.most_at_once = books.most_at_once.max(books.at_once);
                books.delay
            };
            std::thread::sleep(delay);
            let mut books = shared.lock().unwrap();
            books.at_once -= 1;
            books.answer(&request)
        });
        RestApi { books, port }
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }

    /// An initialized folder with this configuration, and the provider's.
    pub fn folder(&self, main: &str) -> Sandbox {
        let sandbox = Sandbox::with(main);
        let provider = format!(
            "terraform {{\n  required_providers {{\n    restapi = {{ source = \"hashicorp/restapi\" }}\n  }}\n}}\n\
             provider \"restapi\" {{\n  uri = \"http://127.0.0.1:{}\"\n  write_returns_object = true\n}}\n",
            self.port
        );
        sandbox.write("provider.tf", &provider);
        sandbox.ok("craton init");
        sandbox
    }
}
