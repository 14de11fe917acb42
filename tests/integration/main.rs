//! Tests of the real binary, on real Postgres and real models. They share one executable, since
//! linking is slow.

mod accounts;
mod audio_formats;
mod commands;
mod downloads;
mod import;
mod learning;
mod pretrained;
mod private_postgres;
mod support;
mod work;
