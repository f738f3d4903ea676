site_name: yukon-env
strict: true
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            filters: ["!^_", "!^known_state$"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            docstring_section_style: list
nav:
  - index.md
  - tutorial.md
  - install.md
  - examples.md
  - Using it:
      - environments.md
      - gpu.md
      - rules.md
      - deals.md
      - training.md
      - networks.md
      - players.md
      - search.md
      - text.md
      - evaluation.md
      - luck.md
      - reporting.md
      - solver.md
      - analysis.md
      - play.md
  - Findings:
      - results.md
      - losses.md
      - experts.md
      - winnability.md
      - speed.md
  - Inside:
      - planner.md
      - architecture.md
      - extending.md
  - Look-up:
      - reference.md
      - features.md
      - glossary.md
