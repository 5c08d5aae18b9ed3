//! The only code that is generated: it takes the parameters, calls a function and sends what it returns.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ReturnType;
use syn::spanned::Spanned;

use super::Function;
use super::emit::slot;
use super::parameter::without_lifetimes;
use crate::tokens::{generated_at, local};

impl Function<'_> {
    pub fn start(&self) -> TokenStream {
        let signature = &self.item.sig;
        let at_output = match &signature.output {
            ReturnType::Type(_, output) => output.span(),
            ReturnType::Default => signature.ident.span(),
        };
        let wait = |call| quote!(#call.await);
        self.adapter(&signature.ident, wait, &self.role.to_token_stream(), at_output)
    }

    /// The summary of an async function may be async or not. That of a plain one is plain too.
    pub fn summary(&self) -> Option<TokenStream> {
        let path = &self.options.summary.as_ref()?.value;
        let wait = |call| quote_spanned!(generated_at(path.span())=> __toolcast::Settle::settle(#call).await);
        Some(self.adapter(path, wait, &quote!(Summary), path.span()))
    }

    fn adapter(
        &self,
        function: &impl ToTokens,
        wait: impl Fn(TokenStream) -> TokenStream,
        sent_as: &TokenStream,
        at_output: Span,
    ) -> TokenStream {
        let [context, next, returned, value] = ["context", "next", "returned", "value"].map(local);
        let argument = |index| local(&format!("argument_{index}"));
        let take = self.for_each_parameter(|index, _| {
            let argument = argument(index);
            let slot = slot(index);
            quote!(let #argument = #slot.take(&mut #next, #context)?;)
        });
        let arguments = self.for_each_parameter(|index, parameter| {
            let argument = argument(index);
            if parameter.borrows {
                quote!(__toolcast::Lend::lend(&#argument),)
            } else {
                quote!(#argument,)
            }
        });
        let at_function = generated_at(function.span());
        let call = quote_spanned!(at_function=> #function(#arguments));
        let mut at_output_value = value.clone();
        at_output_value.set_span(value.span().located_at(at_output));
        let send = quote_spanned! {generated_at(at_output)=>
            match __toolcast::Probe::<_, __toolcast::#sent_as>::of(&#returned).split(#returned) {
                __toolcast::Ok(#value) => (&&&&__toolcast::Probe::<_, __toolcast::#sent_as>::of(&#value)).send(#at_output_value),
                __toolcast::Err(#value) => __toolcast::Err(__toolcast::Failure::Returned((&&__toolcast::Probe::<_, __toolcast::#sent_as>::of(&#value)).fail(#at_output_value))),
            }
        };
        let job = if self.item.sig.asyncness.is_some() {
            let call = wait(call);
            quote_spanned!(at_function=> __toolcast::Box::pin(async move { let #returned = #call; #send }))
        } else {
            quote_spanned!(at_function=> __toolcast::blocking(move || { let #returned = #call; #send }))
        };
        quote! {{
            #[allow(unused, unreachable_code, clippy::all, clippy::pedantic)]
            fn __toolcast_start(#context: &__toolcast::Context<'_>) -> __toolcast::Result<__toolcast::Job<<__toolcast::#sent_as as __toolcast::Returns>::Output>, __toolcast_api::ToolError> {
                use __toolcast::dispatch::*;
                let mut #next = 0_usize;
                #take
                __toolcast::Ok(#job)
            }
            __toolcast::Handler::Adapter(__toolcast_start)
        }}
    }

    pub fn output_schema(&self) -> TokenStream {
        let ReturnType::Type(_, output) = &self.item.sig.output else {
            return quote!(|| __toolcast::None);
        };
        let output = without_lifetimes(output);
        let sent_as = self.role;
        quote! {|| {
            #[allow(unused_imports)]
            use __toolcast::dispatch::*;
            (&&&&__toolcast::Probe::<#output, __toolcast::#sent_as>::NEW.success()).schema()
        }}
    }

    pub fn completers(&self) -> TokenStream {
        self.for_each_parameter(|_, parameter| {
            let Some(complete) = &parameter.rules.complete else { return TokenStream::new() };
            let key = &parameter.key;
let path = &complete.value;
let completion = local("completion");
            quote_spanned! {generated_at(path.span())=>
                (#key, |#completion| __toolcast::Box::pin(async move {
                    __toolcast::Suggestions::output(__toolcast::Settle::settle(#path(#completion)).await)
                })),
            }
        })
    }
}
