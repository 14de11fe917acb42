//! Label Studio tasks, one a clip, with cut audio and the labelling set-up that they fit.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};
use sqlx::PgConnection;

use super::archive::{Archive, Spool};
use super::{Export, plain_name};
use crate::store::exports;

const SET_UP: &str = r#"<View>
  <Audio name="audio" value="$audio"/>
  <TextArea name="transcription" toName="audio" editable="true" maxSubmissions="1"/>
</View>
"#;

fn annotation(text: &str, annotator: Option<&str>) -> Value {
    let result = json!({ "from_name": "transcription", "to_name": "audio", "type": "textarea", "value": { "text": [text] } });
    json!({ "result": [result], "was_cancelled": false, "meta": { "annotator": annotator } })
}

impl Export {
    pub(super) fn label_studio(&self, db: &mut PgConnection, archive: &mut Archive) -> Result<()> {
        let (mut tasks, mut separator) = (Spool::new()?, "");
        write!(tasks.file(), "[")?;
        let filter = self.options.filter();
        for page in
            self.pages(exports::clips(db, self.project, &filter, self.options.text.key(), None))
        {
            let (page, mut work) = (page?, HashMap::<i64, Vec<Value>>::new());
            let ids: Vec<i64> = page.iter().map(|clip| clip.id).collect();
            for latest in self.runtime.block_on(exports::latest_texts(&self.db, &ids, &filter))? {
                let annotator =
                    self.alias("annotator", &latest.annotator_id.to_string(), &latest.annotator);
                work.entry(latest.clip_id)
                    .or_default()
                    .push(annotation(&latest.text, Some(&annotator)));
            }
            for clip in page {
                let path = format!("audio/{:09}-{}.wav", clip.id, plain_name(&clip.name));
                self.add_audio(archive, &path, &clip)?;
                let mut annotations = work.remove(&clip.id).unwrap_or_default();
                if clip.source != "submitted" {
                    annotations.insert(0, annotation(&clip.text, None));
                    annotations[0]["ground_truth"] = (clip.source != "imported").into();
                }
                let mut data = clip.metadata;
                let address =
                    percent_encoding::utf8_percent_encode(&path, percent_encoding::CONTROLS);
                (data["audio"], data["clip"]) =
                    (format!("/data/local-files/?d={address}").into(), clip.name.into());
                data["speaker"] = json!(self.speaker(clip.speaker.as_deref()));
                write!(
                    tasks.file(),
                    "{}\n{}",
                    std::mem::replace(&mut separator, ","),
                    json!({ "data": data, "annotations": annotations })
                )?;
            }
        }
        writeln!(tasks.file(), "\n]")?;
        archive.add("labeling-config.xml", |file| Ok(file.write_all(SET_UP.as_bytes())?))?;
        archive.add_spool("tasks.json", tasks)
    }
}
