"""What models may see of a folder: the snapshot, attachments, the selection of files, and the scan for secrets."""
