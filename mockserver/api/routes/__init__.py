"""The emulated routes, a module for each resource. Every module here is loaded at start-up; none needs listing."""
