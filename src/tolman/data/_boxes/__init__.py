"""Images with labelled boxes, in the COCO and YOLO formats."""
