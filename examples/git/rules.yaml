# For mcp-server-git:  moot proxy examples/git/rules.yaml -- mcp-server-git
name: git
facts:
  status: {tool: git_status, same: [repo_path], stale_after: [git_checkout]}
  staged: {tool: git_diff_staged, same: [repo_path], stale_after: [git_add, git_reset, git_commit, git_checkout]}
regulations:
  - id: own-branch
    text: Commit only on a branch whose name starts with agent/.
    tools: [git_commit]
    # The branch is on the second line. A file's name, further down, cannot pose as it.
    require: status.startsWith("Repository status:\nOn branch agent/")
    remedy: Check out a branch whose name starts with agent/, call git_status, and then commit.
    examples:
      - history: [&own {tool: git_status, args: {repo_path: /r}, result: "Repository status:\nOn branch agent/typo\n"}]
        allow: &commit {tool: git_commit, args: {repo_path: /r, message: Fix a typo}}
      - history: [{<<: *own, result: "Repository status:\nOn branch main\n"}]
        stop: *commit
      - name: the branch changed after the status was read
        history: [*own, &checkout {tool: git_checkout, args: {repo_path: /r, branch_name: main}}]
        stop: *commit

  - id: read-the-diff
    text: Read what is staged before committing it.
    tools: [git_commit]
    needs: [staged]
    examples:
      - history: [&diff {tool: git_diff_staged, args: {repo_path: /r}, result: "Staged changes:\n+Hello"}]
        allow: *commit
      - stop: *commit
      - name: more was staged after the diff was read
        history: [*diff, &add {tool: git_add, args: {repo_path: /r, files: [docs/notes.md]}}]
        stop: *commit
      - {history: [*diff, &reset {tool: git_reset, args: {repo_path: /r}}], stop: *commit}
      - {history: [*diff, *commit], stop: *commit}
      - {history: [*diff, *checkout], stop: *commit}

  - id: named-files
    text: Stage files by name, and never a .env file or a key.
    tools: [git_add]
    require:
      - args.files.all(f, f.matches("^[\\w./ -]*\\w$"))
      - '!args.files.exists(f, f.matches("(?i)(^|/)\\.env|\\.(pem|key)$"))'
    remedy: Name each file, with no wildcard, and leave out .env, .pem and .key files.
    examples:
      - allow: *add
      - stop: {tool: git_add, args: {repo_path: /r, files: [notes.md, .]}}
      - stop: {tool: git_add, args: {repo_path: /r, files: ["*.md"]}}
      - stop: {tool: git_add, args: {repo_path: /r, files: [notes.md, app/.env.local]}}
      - stop: {tool: git_add, args: {repo_path: /r, files: [server.pem]}}

  # git_add takes a folder too, so what it staged is checked again here.
  - id: no-secret-files
    text: A commit holds no .env file and no key.
    tools: [git_commit]
    require: '!string(staged).matches("(?im)^diff --git .*(/\\.env|\\.(pem|key)\"?$)")'
    remedy: A .env, .pem or .key file is staged. Tell the user, and do not commit it.
    examples:
      - {history: [*diff], allow: *commit}
      - history: [{<<: *diff, result: "Staged changes:\ndiff --git a/app/.env b/app/.env\n+A=1"}]
        stop: *commit

  # The facts tell repositories apart by repo_path, so /r/ or /r/.git must not stand for /r.
  - id: one-repository
    text: Work in one repository, and always write its path the same way.
    tools: ["git_*"]
    require: history.all(c, c.args.repo_path == args.repo_path)
    remedy: Give the same repo_path as in your earlier calls.
    examples:
      - {history: [*diff], allow: *add}
      - {history: [*diff], stop: {tool: git_add, args: {repo_path: /r/, files: [notes.md]}}}

  - id: branch-names
    text: A new branch's name starts with agent/.
    tools: [git_create_branch]
    require: args.branch_name.startsWith("agent/")
    remedy: Call it agent/{args.branch_name}.
    examples:
      - allow: {tool: git_create_branch, args: {repo_path: /r, branch_name: agent/typo}}
      - stop: {tool: git_create_branch, args: {repo_path: /r, branch_name: release}}

  - id: other-peoples-work
    text: Unstaging everything, or checking out a branch that is not the agent's, needs a person's approval.
    tools: [git_reset, git_checkout]
    require: tool == "git_checkout" && args.branch_name.startsWith("agent/")
    enforce: ask
    examples:
      - allow: {tool: git_checkout, args: {repo_path: /r, branch_name: agent/typo}}
      - stop: *checkout
      - stop: *reset

  - id: no-private-keys
    text: The model is never shown a private key.
    tools: [git_diff, git_diff_staged, git_diff_unstaged, git_show]
    review: result
    # An empty diff is only a heading and a colon, which moot reads as a YAML map.
    require: >-
      type(result) == string ? !result.contains("PRIVATE KEY-----")
      : tool != "git_show" && result.all(heading, result[heading] == null)
    remedy: It may hold a private key. Tell the user, and do not commit it.
    examples:
      - allow: *diff
      - {name: nothing is staged, allow: {<<: *diff, result: "Staged changes:\n"}}
      - stop: {<<: *diff, result: &key "+-----BEGIN PRIVATE KEY-----"}
      - stop: {tool: git_diff, args: {repo_path: /r, target: main}, result: *key}
      - stop: {tool: git_diff_unstaged, args: {repo_path: /r}, result: *key}
      - stop: {tool: git_show, args: {repo_path: /r, revision: HEAD}, result: *key}
      - name: a JSON or YAML file is read as data, and is withheld
        stop: {tool: git_show, args: {repo_path: /r, revision: "HEAD:a.json"}, result: '{"key": "-----BEGIN PRIVATE KEY-----"}'}
