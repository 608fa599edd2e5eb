//! The kinds of fault, where they may go, and how each is carried out.

pub mod chaos_mesh;
pub mod check;
pub mod helper;
pub mod injection;
pub mod landing;
pub mod node_image;
pub mod scope;
