//! An ordinary HTTP proxy, through which a confined agent reaches the named hosts, the filtered search
//! services at their own addresses, and nothing else.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse as _, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use futures_util::FutureExt as _;
use hyper::body::Incoming;
use hyper::header::{PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use hyper::{Method, StatusCode};
use hyper_util::rt::TokioIo;
use scoreproof_ledger::event::{GatewayConnected, Service};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::exchange::passing;
use super::server::{Refusal, Server, read_body};
use super::settings::SEARCH_HOSTS;
use super::{base_variable, default_url};

pub(crate) const USER: &str = "scoreproof";

/// Answers any request that has no token in its path.
pub async fn answer(server: Arc<Server>, request: Request) -> Response {
    let (uri, tunnel) = (request.uri().clone(), request.method() == Method::CONNECT);
    let Some(host) = uri.host().map(str::to_ascii_lowercase).filter(|host| host.len() <= 253) else {
        return Refusal(StatusCode::UNAUTHORIZED, "the base address lacks this gateway's token".into())
            .into_response();
    };
    if !password(&request).is_some_and(|password| server.settings.token.is(&password)) {
        let refusal = Refusal(StatusCode::PROXY_AUTHENTICATION_REQUIRED, "the proxy needs its token".into());
        return ([(PROXY_AUTHENTICATE, "Basic realm=\"scoreproof\"")], refusal).into_response();
    }
    let port = uri.port_u16().unwrap_or(if tunnel || uri.scheme_str() == Some("https") { 443 } else { 80 });
    let is_named = server.settings.hosts.iter().any(|named| named.admits(&host, port));
    let search = SEARCH_HOSTS.into_iter().find(|(own, _)| *own == host).map(|(_, service)| service);
    if let Some(service) = search.filter(|service| server.settings.upstreams.contains_key(service)) {
        if !tunnel {
            return search_at(server, service, request).await;
        } else if let Some(certificates) = server.certificates.as_ref().filter(|_| !is_named) {
            tokio::spawn(answer_in_tunnel(server.clone(), certificates.acceptor.clone(), service, request));
            return Response::new(Body::empty());
        }
    }
    if !is_named {
        let mut services = server.settings.upstreams.keys().copied();
        let service = services.find(|&service| default_url(service).host_str() == Some(&host));
        let reason = match service {
            Some(service) => format!("reach it at ${}", base_variable(service)),
            None => "this task's network does not reach that host".into(),
        };
        return server.refuse(format!("{host}:{port}"), Refusal(StatusCode::FORBIDDEN, reason));
    }
    server.note(GatewayConnected { host: host.clone(), port });
    let relayed =
        if tunnel { open_tunnel(&host, port, request).await } else { relay(&server, request).await };
    relayed.unwrap_or_else(|reason| {
        Refusal(StatusCode::BAD_GATEWAY, format!("{host}:{port} did not answer: {reason}")).into_response()
    })
}

async fn search_at(server: Arc<Server>, service: Service, request: Request) -> Response {
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str()).to_owned();
    server.forward(service, None, &path, request).await
}

/// Stands at the tunnel's far end as the service. A client that does not trust the certificate says so itself.
async fn answer_in_tunnel(server: Arc<Server>, acceptor: TlsAcceptor, service: Service, request: Request) {
    let Ok(inside) = hyper::upgrade::on(request).await else { return };
    let Ok(inside) = acceptor.accept(TokioIo::new(inside)).await else { return };
    let answer = hyper::service::service_fn(|request: Request<Incoming>| {
        search_at(server.clone(), service, request.map(Body::new)).map(Ok::<_, Infallible>)
    });
    let _ = hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(inside), answer).await;
}

fn password(request: &Request) -> Option<String> {
    let (_, encoded) = request.headers().get(PROXY_AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?.split_once(':')?.1.into())
}

async fn open_tunnel(host: &str, port: u16, request: Request) -> Result<Response, String> {
    let connected =
        tokio::time::timeout(crate::http::CONNECT_TIMEOUT, TcpStream::connect((host, port))).await;
    let mut outside = connected.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
    let _ = outside.set_nodelay(true);
    tokio::spawn(async move {
        if let Ok(inside) = hyper::upgrade::on(request).await {
            let mut inside = TokioIo::new(inside);
            let _ =
                tokio::io::copy_bidirectional_with_sizes(&mut inside, &mut outside, 1 << 16, 1 << 18).await;
        }
    });
    Ok(Response::new(Body::empty()))
}

async fn relay(server: &Server, request: Request) -> Result<Response, String> {
    let (head, body) = request.into_parts();
    let body = read_body(body).await.map_err(|refusal| refusal.1)?;
    let request = server.client.request(head.method, head.uri.to_string()).headers(passing(head.headers));
    let response = request.body(body).send().await.map_err(|error| crate::http::describe(&error))?;
    let (head, body) = hyper::Response::from(response).into_parts();
    Ok((head.status, passing(head.headers), Body::new(body)).into_response())
}
