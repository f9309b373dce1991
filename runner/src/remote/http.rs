//! Lets `object_store` use our HTTP client, with its TLS and proxy settings.

use std::time::Duration;

use http_body_util::BodyExt as _;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody,
    HttpService,
};

/// For one pack, which gives the slowest link that works: about 15 kB/s for each transfer.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug)]
pub struct Client(pub reqwest::Client);

impl HttpConnector for Client {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Client {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let request = request.map(reqwest::Body::wrap).try_into().map_err(classify)?;
        let response = hyper::Response::from(self.0.execute(request).await.map_err(classify)?);
        Ok(response.map(|body| HttpResponseBody::new(body.map_err(classify))))
    }
}

/// After any but the first two, only a request that is safe to repeat is sent again.
fn classify(error: reqwest::Error) -> HttpError {
    let kind = match &error {
        error if error.is_builder() => HttpErrorKind::InvalidRequest,
        error if error.is_connect() => HttpErrorKind::Connect,
        _ => HttpErrorKind::Interrupted,
    };
    HttpError::new(kind, error.without_url())
}
