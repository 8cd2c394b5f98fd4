//! What each arithmetic instruction computes, over all lanes at once.
