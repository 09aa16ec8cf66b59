#include "web/pages.h"

extern const char loka_index_html[], loka_viewer_js[], loka_viewer_css[], loka_icon_svg[];
extern const size_t loka_index_html_size, loka_viewer_js_size, loka_viewer_css_size,
    loka_icon_svg_size;

const loka_page_t loka_pages[] = {
    { "/", "text/html; charset=utf-8", loka_index_html, &loka_index_html_size },
    { "/viewer.js", "text/javascript; charset=utf-8", loka_viewer_js, &loka_viewer_js_size },
    { "/viewer.css", "text/css; charset=utf-8", loka_viewer_css, &loka_viewer_css_size },
    { "/icon.svg", "image/svg+xml", loka_icon_svg, &loka_icon_svg_size },
    { NULL },
};
