- id: kquant
  name: kquant
  description: Make images smaller, in place and in their own formats.
  entry: kquant shrink --in-place --force-exclude
  language: python
  files: (?i)\.(a?png|jpe?g|gif|webp|avif)$
  require_serial: true  # one call uses every core
