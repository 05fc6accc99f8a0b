site_name: debate-toolkit
site_description: Debates between LLM agents, with explainable harmful-meme detection built in.
hooks: [scripts/site_pages.py]
watch: [README.md, CHANGELOG.md]

theme:
  name: material
  # Material's fonts would come from another host.
  font: false
  icon: {logo: material/forum}
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}
extra: {generator: false}
extra_css: [site.css]

markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., judges, plugins]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_if_no_docstring: true
            show_signature_annotations: true
            separate_signature: true
            members_order: source
            filters: ["!^_", "!^model_config$"]

# With --strict, a broken link or a page that is missing below fails the build.
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
not_in_nav: /source/

nav:
  - Home: index.md
  - Installing: install.md
  - Debating:
      - Input: input.md
      - Runs: runs.md
      - Config: config.md
      - Tasks: tasks.md
      - Protocols: protocols.md
      - Tools: tools.md
      - Recipes: recipes.md
      - Judging: judging.md
      - Explaining: explaining.md
  - Models:
      - Choosing a backend: choosing-a-backend.md
      - Swapping backends: backends.md
      - The embedded backend: embedded.md
      - Pictures, clips and links: posts.md
      - OCR and captions: captions.md
      - Training a judge: training.md
      - Other people's classifiers: classifiers.md
      - Precedents: precedents.md
  - In production:
      - A guide for a moderation team: moderation-guide.md
      - Reviewing: moderating.md
      - Triage: triage.md
      - Categories: categories.md
      - Serving: serving.md
      - Reliability: reliability.md
      - Batches: batches.md
      - Scaling: scaling.md
  - Measuring:
      - Evaluation: evaluation.md
      - Scoring explanations: explanation-scores.md
      - From a benchmark to a table: research.md
      - Reproducing the papers: reproducing.md
      - Benchmarks: benchmarks.md
  - Extending:
      - Writing a protocol or plugin: plugins.md
      - Writing a backend: own-backend.md
      - Architecture: architecture.md
  - Reference:
      - Commands: commands.md
      - Python API: api.md
      - Stored formats: formats.md
      - Limits: limits.md
      - Changelog: changelog.md
