//! Reads the tasks of a Label Studio export. Field names vary by project, so results go by their type.

use serde_json::{Map, Value, json};

use super::LineError;
use super::rows::{self, Row};

pub fn is_task(row: &Row) -> bool {
    row.get(&["data"]).is_some_and(Value::is_object) && !row.has(rows::AUDIO)
}

fn items(list: Option<&Value>) -> &[Value] {
    list.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// The path in one of Label Studio's addresses, such as `/data/local-files/?d=calls/a%20b.wav`.
fn path(address: &str) -> String {
    if !address.starts_with("/data/") && !address.contains("://") {
        return address.into();
    }
    let path = address
        .split_once("?d=")
        .map_or(address.split('?').next().unwrap_or(address), |(_, path)| path);
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into()
}

/// A row for each stretch of the audio that someone transcribed, or one for a task with no work.
pub fn task_rows(task: Row) -> Vec<Result<Row, LineError>> {
    let mut data = task.get(&["data"]).and_then(Value::as_object).cloned().unwrap_or_default();
    let is_audio = |(name, value): &(&String, &Value)| {
        value.as_str().is_some_and(|address| {
            *name == "audio"
                || crate::import::sources::has_extension(path(address).as_ref(), audio::EXTENSIONS)
        })
    };
    let Some(field) = data.iter().find(is_audio).map(|(name, _)| name.clone()) else {
        return vec![Err(task.error("its \"data\" names no audio"))];
    };
    let audio = path(data.shift_remove(&field).as_ref().and_then(Value::as_str).unwrap_or(""));
    let (id, speaker) = (data.shift_remove("clip"), data.shift_remove("speaker"));

    let mut stretches: Vec<(Value, Map<String, Value>)> = Vec::new();
    let annotations = items(task.get(&["annotations", "completions"]))
        .iter()
        .filter(|work| work["was_cancelled"] != true);
    let predictions = items(task.get(&["predictions"])).iter().map(|work| (work, true));
    for (work, is_prediction) in annotations.map(|work| (work, false)).chain(predictions) {
        let results = items(work.get("result"));
        for result in results.iter().filter(|result| result["type"] == "textarea") {
            let value = &result["value"];
            let lines: Vec<&str> = items(value.get("text"))
                .iter()
                .chain([&value["text"]])
                .filter_map(Value::as_str)
                .collect();
            // Label Studio gives channel 0 to every region, unless the lead split the channels.
            let is_split = results.iter().any(|other| other["value"]["channel"].as_u64() > Some(0));
            let bounds = json!([
                value["start"],
                value["end"],
                if is_split { &value["channel"] } else { &Value::Null }
            ]);
            let place =
                stretches.iter().position(|(known, _)| *known == bounds).unwrap_or_else(|| {
                    stretches.push((bounds, Map::new()));
                    stretches.len() - 1
                });
            let fields = &mut stretches[place].1;
            let label = results
                .iter()
                .find(|other| other["type"] == "labels" && other["id"] == result["id"]);
            fields
                .extend(label.map(|label| ("speaker".into(), label["value"]["labels"][0].clone())));
            if is_prediction || work["ground_truth"] == true {
                fields
                    .entry(if is_prediction { "asr_text" } else { "gold" })
                    .or_insert(lines.join(" ").into());
            } else if let Some(judgments) =
                fields.entry("judgments").or_insert(json!([])).as_array_mut()
            {
                let author = work["completed_by"]
                    .get("email")
                    .or(work["meta"].get("annotator"))
                    .unwrap_or(&work["completed_by"]);
                let author = if author.is_number() {
                    format!("Label Studio user {author}").into()
                } else {
                    author.clone()
                };
                judgments.push(json!({ "annotator": author, "text": lines.join(" ") }));
            }
        }
    }
    if stretches.is_empty() {
        stretches.push(Default::default());
    }
    let row = |(bounds, fields): (Value, Map<String, Value>)| {
        let id = id.as_ref().filter(|_| bounds[0].is_null());
        let mut row = json!({ "id": id, "audio_filepath": audio, "offset": bounds[0], "end": bounds[1], "channel": bounds[2], "speaker": speaker, "metadata": data });
        fields.into_iter().for_each(|(name, value)| row[name] = value);
        Row::new(task.line, row)
    };
    stretches.into_iter().map(row).collect()
}
