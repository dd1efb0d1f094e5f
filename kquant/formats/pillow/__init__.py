"""Reads Pillow images, and the formats that Pillow decodes with little help: BMP, PNM and TIFF."""
