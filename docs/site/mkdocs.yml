site_name: manynets
docs_dir: pages  # only the site's own; manual.py adds the rest, under their paths in the repository
site_dir: ../../build/site
use_directory_urls: false  # so that the built files open without a server
hooks: [manual.py]
watch: [.., ../../README.md, ../../CHANGELOG.md, ../../CONTRIBUTING.md]

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # which would come from another site
  features: [content.code.copy, navigation.sections, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

extra_css: [wide.css]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../../bindings/python]
          options:
            allow_inspection: false
            extensions: [docstrings.py]
            docstring_style: null
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_labels: false
            show_root_toc_entry: false
            show_source: false
            heading_level: 3

nav:
  - Home: README.md
  - Guides:
      - docs/tutorial.md
      - docs/frames.md
      - docs/forecast.md
      - docs/tables.md
      - docs/julia.md
      - docs/formulas.md
      - Control problems in C++: docs/control.md
      - docs/lstms.md
      - docs/scale.md
      - docs/threads.md
      - docs/long-series.md
  - Languages and devices:
      - C++: docs/building.md
      - docs/python.md
      - Julia: docs/julia-reference.md
      - docs/matlab.md
      - C: docs/c.md
      - docs/gpu.md
  - Topics:
      - docs/standardizing.md
      - docs/regularizers.md
      - docs/equations.md
      - docs/hjb.md
      - docs/runtime.md
      - docs/extending.md
  - Reference:
      - C++ API: docs/api.md
      - Python API: python-reference.md
      - docs/options.md
      - docs/files.md
      - docs/formula-text.md
      - docs/csv.md
      - docs/calendars.md
      - docs/limits.md
      - docs/performance.md
      - docs/glossary.md
  - The project:
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
