"""What a file holds besides its picture: EXIF, XMP, text and unused bytes."""
