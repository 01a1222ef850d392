name: notes
scope: An assistant that keeps the user's notes.
regulations:
  - id: read-before-deleting
    text: Read a note before deleting it.
    tools: [delete_note]
    require: >
      history.exists(c, c.tool == "get_note" && c.args.note_id == args.note_id
        || c.tool == "list_notes" && c.result.exists(note, note.id == args.note_id))
    remedy: Call get_note for this note first.
    examples:
      - stop: &delete {tool: delete_note, args: {note_id: 7}}
      - history: [&read {tool: get_note, args: {note_id: 7}, result: {id: 7, pinned: false}}]
        allow: *delete

  - id: keep-pinned
    text: Never delete a pinned note.
    tools: [delete_note]
    require: >
      !history.exists(c, c.tool == "get_note" && c.args.note_id == args.note_id && c.result.pinned
        || c.tool == "list_notes"
          && c.result.exists(note, note.id == args.note_id && note.pinned))
    remedy: This note is pinned. Do not delete it. Tell the user why.
    examples:
      - history: [*read]
        allow: *delete
      - history: [{tool: list_notes, result: [{id: 7, pinned: true}]}]
        stop: *delete

  - id: titled
    text: Give every new note a title.
    tools: [create_note]
    require: args.title.trim() != ""
    examples:
      - allow: {tool: create_note, args: {title: Keys}}
      - stop: {tool: create_note, args: {title: " "}}
