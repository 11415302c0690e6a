# My panel.
lead: b
recipe: council
rounds: 0
domain: banking
persona: a new maintainer
timeout: 300
fallback: openrouter
harnesses:
  a: {command: [scripted, a], tools: true}
  b: {command: [scripted, b], tools: false, context: 32000}
  llm: {command: [scripted, "{model}"]}
  office: {base_url: "http://localhost:8000/v1", api_key_env: OFFICE_KEY, 
      context: 32000}
models:
- a
- b
- llm:c
favourites:
- llm:c
