"""The rest of the API: replies made up from a user's copies of the service's OpenAPI document and GraphQL schema."""
