"""Who works on a study: the queue, the live workers, their leases on trials, and the state that follows."""
