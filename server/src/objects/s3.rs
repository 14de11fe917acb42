//! An S3-compatible store, for several machines to share.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hmac::{Hmac, KeyInit, Mac};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::{
    CryptoProvider, DigestAlgorithm, DigestContext, HmacContext, Signer, SigningAlgorithm,
};
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, RetryConfig};
use sha2::{Digest, Sha256};

/// The library's own three minutes would outlast any request that waits for audio.
const PATIENCE: Duration = Duration::from_secs(20);

/// The other settings come from the usual `AWS_` variables.
pub fn open(address: &str) -> Result<Arc<dyn ObjectStore>> {
    let place =
        address.strip_prefix("s3://").context("write it as s3://BUCKET or s3://BUCKET/FOLDER")?;
    let (bucket, folder) = place.split_once('/').unwrap_or((place, ""));
    let builder = AmazonS3Builder::from_env();
    // With no key, the library would go asking the network for one.
    ensure!(
        builder.get_config_value(&AmazonS3ConfigKey::AccessKeyId).is_some(),
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    );
    crate::install_tls();
    let store = builder
        .with_bucket_name(bucket)
        .with_crypto_provider(Arc::new(Hashes))
        .with_retry(RetryConfig { retry_timeout: PATIENCE, ..RetryConfig::default() })
        .build()?;
    Ok(Arc::new(PrefixStore::new(store, folder)))
}

/// Lets the library sign requests with the hashes that htec links already.
#[derive(Debug)]
struct Hashes;

/// A hash under way, and its result once finished.
struct Running<H>(H, [u8; 32]);

impl CryptoProvider for Hashes {
    fn digest(&self, _: DigestAlgorithm) -> object_store::Result<Box<dyn DigestContext>> {
        Ok(Box::new(Running(Sha256::new(), [0; 32])))
    }

    fn hmac(&self, _: DigestAlgorithm, key: &[u8]) -> object_store::Result<Box<dyn HmacContext>> {
        let hmac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
        Ok(Box::new(Running(hmac, [0; 32])))
    }

    fn sign(&self, _: SigningAlgorithm, _: &[u8]) -> object_store::Result<Box<dyn Signer>> {
        Err(object_store::Error::NotSupported { source: "S3 needs no RSA".into() })
    }
}

impl DigestContext for Running<Sha256> {
    fn update(&mut self, data: &[u8]) {
        Digest::update(&mut self.0, data);
    }

    fn finish(&mut self) -> object_store::Result<&[u8]> {
        self.1 = self.0.clone().finalize().into();
        Ok(&self.1)
    }
}

impl HmacContext for Running<Hmac<Sha256>> {
    fn update(&mut self, data: &[u8]) {
        Mac::update(&mut self.0, data);
    }

    fn finish(&mut self) -> object_store::Result<&[u8]> {
        self.1 = self.0.clone().finalize().into_bytes().into();
        Ok(&self.1)
    }
}
