site_name: Mnemolog
site_dir: build/site
use_directory_urls: false  # so that the pages open from disk, with no server
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # the theme's fonts would be fetched from Google
  features: [content.code.copy, navigation.footer]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  # It reads the installed package: only a strict editable install, or a wheel, lays the five folders out as one.
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - index.md
  - tutorial.md
  - Guides:
      - Storing: [guides/ingest.md, guides/exports.md, guides/notes.md, guides/multimodal.md, guides/senses.md, guides/encoders.md]
      - Finding: [guides/recall.md, guides/context.md, guides/inspect.md, guides/sharing.md]
      - Forgetting: [guides/privacy.md, guides/erasure.md, guides/retention.md, guides/proof.md, guides/time-travel.md]
      - Simulating: [guides/simulations.md, guides/branches.md]
      - Knowledge:
          - guides/profiles.md
          - guides/knowledge.md
          - guides/extraction.md
          - guides/llm.md
          - guides/consolidation.md
          - guides/beliefs.md
          - guides/neurosymbolic.md
      - Agents: [guides/goals.md, guides/procedures.md, guides/self-model.md, guides/bams.md]
      - Serving: [guides/server.md, guides/console.md, guides/clients.md, guides/chat-app.md]
      - Frameworks: [guides/mcp.md, guides/openai-agents.md, guides/llamaindex.md, guides/langgraph.md, guides/mesa.md]
  - Operations:
      - operations/cluster.md
      - operations/sizing.md
      - operations/object-storage.md
      - operations/deploy.md
      - operations/backups.md
      - operations/snapshots.md
      - operations/gpu.md
  - Migrating:
      - migrating/from-mem0.md
      - migrating/from-agidb.md
      - migrating/from-cogdb.md
      - migrating/from-memorylayer.md
      - migrating/from-engramia.md
      - migrating/from-cognee.md
  - Reference:
      - api.md
      - reference/memory.md
      - reference/types.md
      - cli.md
      - reference/configuration.md
      - reference/sql.md
      - reference/log-format.md
      - reference/benchmarks.md
  - Internals: [internals/architecture.md, internals/kernels.md]
  - glossary.md
