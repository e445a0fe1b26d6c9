jobs:
  primes:
    description: Count primes for some seconds.
    command: [bin/primes, -seconds, "{{seconds}}"]
    params: {seconds: {type: integer, minimum: 1, default: 8}}
    progress: 'second (\d+) of (\d+)'
    async: true
