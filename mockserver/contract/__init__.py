"""What a valid request or reply is: the OpenAPI document, validation against it, and the dialects."""
