"""Small clients, and the stored observations of them on which the engine and the judge are tested.

`python -m tests.hunts [NAME...]` plays them again and stores what they show, as a changed plan or rule may need.
"""
