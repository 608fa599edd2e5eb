//! The bundled overlays.
