site_name: Warpsmith
site_description: Tensor arithmetic to NVIDIA machine code in microseconds, with the same bits on every device
site_dir: build/site
strict: true
use_directory_urls: false  # So the site also works from a folder.
exclude_docs: /hardware/
theme:
  name: mkdocs
  highlightjs: false
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
nav:
  - index.md
  - Guides:
      - guides/install.md
      - guides/pytorch.md
      - guides/numpy.md
      - guides/programs.md
      - guides/embedding.md
      - guides/cuda.md
      - guides/triton.md
      - guides/machine-code.md
      - guides/generate.md
  - Reference:
      - Frameworks:
          - reference/pytorch.md
          - reference/numpy.md
          - reference/numpy-functions.md
          - reference/array-api.md
      - The language:
          - reference/language.md
          - reference/operations.md
          - reference/tensor-functions.md
          - reference/numerics.md
      - Interfaces:
          - reference/python.md
          - reference/cpp.md
          - reference/commands.md
          - reference/files.md
          - reference/models.md
          - reference/errors.md
      - Kernels:
          - reference/exec.md
          - reference/triton.md
          - reference/emulator.md
          - reference/calls.md
          - reference/asynchronous.md
          - reference/tensor-cores.md
          - reference/sass.md
          - reference/checker.md
          - reference/builder.md
          - reference/alpha.md
      - Hardware and speed:
          - reference/hardware.md
          - reference/ptx.md
          - reference/performance.md
          - reference/code-quality.md
  - Internals:
      - internals/architecture.md
      - internals/planner.md
      - internals/frameworks.md
      - internals/cpu.md
      - internals/kernels.md
      - internals/products.md
      - internals/compiler.md
      - internals/instructions.md
      - internals/testing.md
      - internals/glossary.md
