site_name: graphseg
theme: readthedocs
nav:
  - index.md
  - Graphs:
      - costs.md
      - groups.md
      - guarantees.md
      - partitions.md
      - checking-theory.md
      - graphs.md
      - formats.md
      - transfer-cuts.md
  - Images:
      - images.md
      - figure-ground.md
      - segmentation.md
      - measures.md
      - model-card.md
  - Reference:
      - command-line.md
      - api.md
      - theory.md
      - benchmarks/index.md
      - benchmarks/flows.md
      - benchmarks/proofs.md
      - benchmarks/partitions.md
      - benchmarks/figure-ground.md
      - benchmarks/segmentation.md
      - architecture.md
      - references.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
validation:
  omitted_files: warn
  anchors: warn
