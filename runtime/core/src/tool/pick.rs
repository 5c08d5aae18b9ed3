//! Gives a summary function those of its tool's parameters that it takes.
//!
//! A macro cannot see another function's signature, so the compiler matches the types, in order.
//! If that could be done in two ways, it refuses to guess. A list here is `(first, (second, ()))`.

use super::error::ToolError;

pub struct Take<Rest>(Rest);
pub struct Skip<Rest>(Rest);

/// A list of `Option`s, of which those that are `Wanted` have been filled.
#[diagnostic::on_unimplemented(
    message = "the summary takes a parameter that its tool does not",
    note = "a summary takes some of the tool's parameters, in the same order and with the same types"
)]
pub trait Pick<Wanted, How> {
    /// A bit for each that is wanted, from the lowest.
    const MASK: u128;

    fn pick(self) -> Option<Wanted>;
}

impl<List> Pick<(), ()> for List {
    const MASK: u128 = 0;

    fn pick(self) -> Option<()> {
        Some(())
    }
}

#[diagnostic::do_not_recommend]
impl<T, Rest: Pick<More, How>, More, How> Pick<(T, More), Take<How>> for (Option<T>, Rest) {
    const MASK: u128 = Rest::MASK << 1 | 1;

    fn pick(self) -> Option<(T, More)> {
        Some((self.0?, self.1.pick()?))
    }
}

#[diagnostic::do_not_recommend]
impl<Other, Rest: Pick<(T, More), How>, T, More, How> Pick<(T, More), Skip<How>> for (Other, Rest) {
    const MASK: u128 = Rest::MASK << 1;

    fn pick(self) -> Option<(T, More)> {
        self.1.pick()
    }
}

/// A function whose parameters are this list.
pub trait Takes<List> {
    type Output;

    fn apply(self, list: List) -> Self::Output;
}

macro_rules! list {
    () => { () };
    ($first:ident $($rest:ident)*) => { ($first, list!($($rest)*)) };
}

macro_rules! takes {
    (@one $($name:ident)*) => {
        #[allow(non_snake_case, reason = "each name is a type and its value")]
        impl<Function: FnOnce($($name),*) -> Output, Output, $($name),*> Takes<list!($($name)*)> for Function {
            type Output = Output;

            fn apply(self, list!($($name)*): list!($($name)*)) -> Output {
                self($($name),*)
            }
        }
    };
    () => { takes!(@one); };
    ($first:ident $($rest:ident)*) => { takes!(@one $first $($rest)*); takes!($($rest)*); };
}
takes!(A B C D E F G H I J K L M N O P Q R S T U V W X);

/// Which of the list the function takes.
pub fn wanted<F: Takes<Wanted>, List, Wanted, How>(_: F, _: List) -> u128
where
    List: Pick<Wanted, How>, // If this is unclear, name the parameters: `summary = describe(id)`.
{
    List::MASK
}

pub fn apply<F: Takes<Wanted>, List: Pick<Wanted, How>, Wanted, How>(
    function: F,
    list: List,
) -> Result<F::Output, ToolError> {
    Ok(function.apply(list.pick().ok_or("a summary's parameter was not filled")?))
}
