model: demo/script
providers:
  demo: {baseUrl: "${DEMO_MODEL}", apiKey: not-a-real-key, models: {script: {}}}
mode: edit
permissions: {allow: ["tool:jobs__primes"]}
jobs:
  primes:
    description: Count primes for some seconds.
    command: [primes, -seconds, "{{seconds}}"]
    params: {seconds: {type: integer, minimum: 1, default: 8}}
    progress: 'second (\d+) of (\d+)'
    async: true
