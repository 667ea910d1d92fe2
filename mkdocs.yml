site_name: graphseg
theme: readthedocs
nav:
  - Home: index.md
  - Learn:
      - tutorial.md
      - gallery.md
      - glossary.md
  - Graphs:
      - costs.md
      - groups.md
      - guarantees.md
      - partitions.md
      - checking-theory.md
      - graphs.md
      - formats.md
      - networkx.md
      - transfer-cuts.md
  - Images:
      - images.md
      - figure-ground.md
      - segmentation.md
      - measures.md
      - model-card.md
  - Reference:
      - api.md
      - certificates.md
      - command-line.md
      - proof-files.md
      - theory.md
      - references.md
  - Benchmarks:
      - Overview: benchmarks/index.md
      - benchmarks/proofs.md
      - benchmarks/records.md
      - benchmarks/partitions.md
      - benchmarks/hypergraphs.md
      - benchmarks/flows.md
      - benchmarks/calls.md
      - benchmarks/networkx.md
      - benchmarks/figure-ground.md
      - benchmarks/segmentation.md
  - Development:
      - extending.md
      - architecture.md
exclude_docs: |
  *.py
  __pycache__/
markdown_extensions:
  - def_list
  - pymdownx.snippets:
      base_path: !relative $config_dir
      check_paths: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            # griffe misses the fields of attrs classes; tests/test_reference.py checks them.
            docstring_options: {warn_unknown_params: false}
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
validation:
  omitted_files: warn
  anchors: warn
