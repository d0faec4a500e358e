//! Finding the calls that wait.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use axum::{Extension, Json, extract::State};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use toolward_runtime::{Store, StoreError, store::Approval};

use super::parameters::Parameters;
use crate::server::web::{HttpError, Site};

/// What a request is found by, none of which ever changes.
struct Labels {
    user: String,
    tool: String,
    session: String,
    /// Only where other requests may share it.
    question: Option<String>,
}

/// Every open page asks for its list every second or two, and a request can hold megabytes. So each is read once.
#[derive(Clone, Default)]
pub struct KnownLabels(Arc<Mutex<HashMap<String, Arc<Labels>>>>);

#[derive(Serialize)]
struct Listed {
    id: String,
    yeses: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<String>,
    #[serde(skip)]
    labels: Arc<Labels>,
}

impl Listed {
    fn new(id: String, yeses: i64, labels: Arc<Labels>) -> Self {
        Self { id, yeses, question: labels.question.clone(), labels }
    }
}

impl Labels {
    fn of(approval: Approval) -> Arc<Self> {
        let question = Some(approval.question().to_owned()).filter(|question| *question != approval.id);
        Arc::new(Self { user: approval.user.to_string(), tool: approval.tool, session: approval.session, question })
    }
}

impl KnownLabels {
    /// Oldest first.
    async fn waiting(&self, store: &Store) -> Result<Vec<Listed>, StoreError> {
        let mut known = self.0.lock().await;
        let mut listed = Vec::new();
        for (id, yeses) in store.pending_ids().await? {
            let labels = match known.get(&id) {
                Some(labels) => Some(labels.clone()),
                None => store.approval(&id).await?.map(Labels::of),
            };
            listed.extend(labels.map(|labels| Listed::new(id, yeses, labels)));
        }
        *known = listed.iter().map(|request| (request.id.clone(), request.labels.clone())).collect();
        Ok(listed)
    }
}

struct Search {
    is_for_approved: bool,
    user: Option<String>,
    tool: Option<String>,
    session: Option<String>,
}

impl Search {
    fn take_from(parameters: &mut Parameters) -> Result<Self, HttpError> {
        Ok(Self {
            is_for_approved: parameters.one_of("state", &[("pending", false), ("approved", true)])?,
            user: parameters.text("user"),
            tool: parameters.text("tool"),
            session: parameters.text("session"),
        })
    }

    /// All the requests in the state that is wanted.
    async fn candidates(&self, store: &Store, waiting: Vec<Listed>) -> Result<Vec<Listed>, StoreError> {
        if !self.is_for_approved {
            return Ok(waiting);
        }
        let listed = |one: Approval| Listed::new(one.id.clone(), one.approved_by.len() as i64, Labels::of(one));
        Ok(store.unspent_approvals().await?.into_iter().map(listed).collect())
    }

    fn accepts(&self, request: &Listed) -> bool {
        let Labels { user, tool, session, .. } = &*request.labels;
        let fields = [(&self.user, user), (&self.tool, tool), (&self.session, session)];
        fields.into_iter().all(|(wanted, found)| wanted.as_ref().is_none_or(|wanted| wanted == found))
    }
}

pub async fn list(
    State(site): State<Arc<Site>>,
    Extension(known): Extension<KnownLabels>,
    mut parameters: Parameters,
) -> Result<Json<Value>, HttpError> {
    let search = Search::take_from(&mut parameters)?;
    let offset = parameters.parsed("offset")?.unwrap_or(0);
    let limit = parameters.parsed("limit")?.unwrap_or(usize::MAX);
    parameters.finish()?;
    let store = site.gate.store();
    let requests = search.candidates(store, known.waiting(store).await?).await?;
    let found: Vec<_> = requests.iter().filter(|request| search.accepts(request)).skip(offset).take(limit).collect();
    Ok(Json(json!(found)))
}

/// The same list for the page, with how many calls wait in all, and how many each user and tool has.
pub async fn overview(
    State(site): State<Arc<Site>>,
    Extension(known): Extension<KnownLabels>,
    mut parameters: Parameters,
) -> Result<Json<Value>, HttpError> {
    let search = Search::take_from(&mut parameters)?;
    parameters.finish()?;
    let waiting = known.waiting(site.gate.store()).await?;
    let waiting_count = waiting.len();
    let requests = search.candidates(site.gate.store(), waiting).await?;
    let mut by_user = BTreeMap::<&str, usize>::new();
    let mut by_tool = BTreeMap::<&str, usize>::new();
    for request in &requests {
        *by_user.entry(&request.labels.user).or_default() += 1;
        *by_tool.entry(&request.labels.tool).or_default() += 1;
    }
    let found: Vec<_> = requests.iter().filter(|request| search.accepts(request)).collect();
    Ok(Json(json!({ "waiting": waiting_count, "requests": found, "user": by_user, "tool": by_tool })))
}
