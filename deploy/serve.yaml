# The server under Ray Serve: `serve run serve.yaml`. docs/operations/deploy.md has the steps.
# Every call needs a key, so run `mnemolog keys add` first.
http_options:
  host: 0.0.0.0
  port: 8700
applications:
  - name: mnemolog
    import_path: mnemolog.server.ray_serve:build
    args:
      store: s3://mnemolog/memory
      replicas: 2
      options: {} # of Memory.open, over the nodes' MNEMOLOG_* variables
      settings:
        rate: 1000 # requests a second, for each key in each replica
