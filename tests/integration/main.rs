//! Tests of the real binary, on real Postgres and real models. They share one executable, since
//! linking is slow.

mod accounts;
mod api;
mod audio_formats;
mod commands;
mod consensus;
mod dashboard;
mod downloads;
mod drafts;
mod exchange;
mod import;
mod learning;
mod plans;
mod pretrained;
mod private_postgres;
mod recordings;
mod review;
mod scoring;
mod style;
mod support;
mod work;
