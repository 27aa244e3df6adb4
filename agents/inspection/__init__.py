"""One scope as an HTML page: `contents` gathers what it shows, and `page` puts that beside `assets/`."""
