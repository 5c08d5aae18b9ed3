//! A function that a macro wrote, or that was made at run time.

use std::ops::Deref;
use std::sync::Arc;

pub enum Callback<F: ?Sized + 'static> {
    Declared(&'static F),
    Made(Arc<F>),
}

impl<F: ?Sized> Deref for Callback<F> {
    type Target = F;

    fn deref(&self) -> &F {
        match self {
            Self::Declared(function) => function,
            Self::Made(function) => function,
        }
    }
}

impl<F: ?Sized> Clone for Callback<F> {
    fn clone(&self) -> Self {
        match self {
            Self::Declared(function) => Self::Declared(function),
            Self::Made(function) => Self::Made(Arc::clone(function)),
        }
    }
}
