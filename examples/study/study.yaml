# yaml-language-server: $schema=../../constitutions/study.schema.json
# Two planners on two servers, with a judge on a third.
# See what it would cost:  moot run --config examples/study/study.yaml --dry-run
models:
  small:
    model: openai:my-8b
    base_url: http://localhost:8000/v1
    api_key_env: VLLM_KEY
    temperature: 0.7
    max_tokens: 2000
  large:
    model: openai:gpt-5-mini
    reasoning_effort: low
  inspector:
    model: anthropic:claude-haiku-4-5
    temperature: 0

domain: [medicine, finance]
model: [small, large]
judge: inspector
ablate: true
repeat: 3
