//! `htec serve`

use std::fs::File;
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use axum::serve::ListenerExt;

use super::Global;
use super::service::{self, Service};
use crate::store::accounts;
use crate::web::accounts::provider::ProviderOptions;
use crate::{demo, jobs, web};

#[derive(clap::Args)]
pub struct Arguments {
    /// Add a demo project, and print a sign-in link for each role
    #[arg(long)]
    demo: bool,
    #[arg(long, env = "HTEC_LISTEN", default_value = "127.0.0.1:8080", value_name = "ADDR")]
    listen: String,
    /// Leave imports, recognition and all other background work to `htec worker`
    #[arg(long, env = "HTEC_NO_JOBS")]
    no_jobs: bool,
    #[command(flatten)]
    service: service::Arguments,
    #[command(flatten)]
    provider: ProviderOptions,
}

pub async fn run(arguments: Arguments, global: &Global) -> Result<()> {
    let data = global.data()?;
    let lock = std::fs::create_dir_all(&data)
        .and_then(|()| File::create(data.join("serve.lock")))
        .with_context(|| format!("cannot write to {}", data.display()))?;
    lock.try_lock()
        .ok()
        .with_context(|| format!("another htec is already serving {}", data.display()))?;
    let listener = service::listen(&arguments.listen).await?;
    let (address, provider) = (listener.local_addr()?, arguments.provider.provider()?);
    ensure!(
        !arguments.demo || address.ip().is_loopback(),
        "demo links need no password, so --demo listens only on a loopback address"
    );
    let Some(service) = Service::start(arguments.service, global, data).await? else {
        return Ok(());
    };
    let Service { app, stop, .. } = &service;

    let links = match arguments.demo {
        true => demo::prepare(app).await?,
        false => demo::shut_out(app).await.map(|()| Vec::new())?,
    };
    println!("htec is serving at http://{address}");
    for link in &links {
        println!("{}: http://{address}/demo/{}", link.role.key(), link.token);
    }
    if let Some(token) = accounts::invite_first_lead(&app.db).await? {
        println!("Make the first lead's account at http://{address}/join/{token}");
    }

    // Without this, a small reply can wait 40 ms for the one before it to be acknowledged.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let pages = web::router(app.clone(), links, provider);
    let serve = axum::serve(listener, pages.into_make_service_with_connect_info::<SocketAddr>())
        .with_graceful_shutdown(stop.clone().cancelled_owned());
    let jobs = async {
        if !arguments.no_jobs {
            jobs::run(app, stop).await;
        }
    };
    service.run(async { Ok(tokio::join!(serve.into_future(), jobs).0?) }).await
}
