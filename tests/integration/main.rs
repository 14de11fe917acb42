//! Tests of the real binary, on real Postgres and real models. They share one executable, since
//! linking is slow.

mod accounts;
mod api;
mod audio_formats;
mod backups;
mod cluster;
mod commands;
mod consensus;
mod dashboard;
mod deletion;
mod downloads;
mod drafts;
mod exchange;
mod faults;
mod fuzz;
mod import;
mod learning;
mod plans;
mod pretrained;
mod private_postgres;
mod recordings;
mod review;
mod routes;
mod scoring;
mod style;
mod support;
mod work;
