//! The attributes of `toolward-sdk`. Use them through that crate.

use proc_macro::TokenStream;
use proc_macro2::{Span, TokenStream as Tokens};
use quote::{quote, quote_spanned};
use syn::{
    Attribute, DeriveInput, Error, Expr, FnArg, Ident, ItemFn, Lit, LitStr, Pat, Result, Token, Type, bracketed,
    ext::IdentExt, meta::ParseNestedMeta, parse_macro_input, punctuated::Punctuated, spanned::Spanned,
};

/// Makes a function a tool. Its doc comment is the description and its parameters are the arguments.
///
/// Options: `risk = "safe" | "low" | "high" | "forbidden"` (required), `needs = ["files:read", …]`, `idempotent`,
/// `name = "…"`, `title = "…"` and `version = "…"`.
#[proc_macro_attribute]
pub fn tool(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| options.read(&meta));
    parse_macro_input!(attribute with parser);
    expand(options, parse_macro_input!(item)).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets a struct or an enum be an argument or a structured result. Unknown fields are refused.
#[proc_macro_attribute]
pub fn data(attribute: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(attribute as syn::parse::Nothing);
    let item = parse_macro_input!(item as DeriveInput);
    let readable = readable();
    quote!(#[derive(::toolward_sdk::serde::Serialize)] #readable #item).into()
}

fn readable() -> Tokens {
    quote! {
        #[derive(::toolward_sdk::serde::Deserialize, ::toolward_sdk::schemars::JsonSchema)]
        #[serde(crate = "::toolward_sdk::serde", deny_unknown_fields)]
        #[schemars(crate = "::toolward_sdk::schemars")]
    }
}

#[derive(Default)]
struct Options {
    risk: Option<Ident>,
    needs: Vec<LitStr>,
    idempotent: bool,
    name: Option<LitStr>,
    title: Option<LitStr>,
    version: Option<LitStr>,
}

impl Options {
    fn read(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        match meta.path.require_ident()?.to_string().as_str() {
            "risk" => {
                let risk: LitStr = meta.value()?.parse()?;
                let variant = match risk.value().as_str() {
                    "safe" => "Safe",
                    "low" => "Low",
                    "high" => "High",
                    "forbidden" => "Forbidden",
                    _ => return Err(Error::new(risk.span(), r#"the risk is "safe", "low", "high" or "forbidden""#)),
                };
                self.risk = Some(Ident::new(variant, risk.span()));
            }
            "needs" => {
                let value = meta.value()?;
                let list;
                bracketed!(list in value);
                self.needs.extend(Punctuated::<LitStr, Token![,]>::parse_terminated(&list)?);
            }
            "idempotent" => self.idempotent = true,
            "name" => self.name = Some(meta.value()?.parse()?),
            "title" => self.title = Some(meta.value()?.parse()?),
            "version" => self.version = Some(meta.value()?.parse()?),
            _ => return Err(meta.error("the options are risk, needs, idempotent, name, title and version")),
        }
        Ok(())
    }
}

fn expand(options: Options, mut function: ItemFn) -> Result<Tokens> {
    let Options { risk, needs, idempotent, name, title, version } = options;
    let ident = function.sig.ident.clone();
    let risk = risk.ok_or_else(|| Error::new(Span::call_site(), r#"state the risk: #[tool(risk = "safe")]"#))?;
    let description = doc_comment(&function.attrs);
    if description.trim().is_empty() {
        return Err(Error::new(ident.span(), "add a doc comment: it tells the model what the tool does"));
    }
    if function.sig.asyncness.is_some() || !function.sig.generics.params.is_empty() {
        return Err(Error::new(ident.span(), "a tool can be neither async nor generic"));
    }
    let name = name.map_or_else(|| ident.unraw().to_string(), |name| name.value());
    let version = version.map_or_else(|| quote!(env!("CARGO_PKG_VERSION")), |version| quote!(#version));
    let title = title.map_or_else(|| quote!(None), |title| quote!(Some(#title)));
    let (fields, values) = take_parameters(&mut function)?;
    let (visibility, readable) = (&function.vis, readable());
    let run =
        quote_spanned!(function.sig.output.span()=> ::toolward_sdk::IntoOutput::into_output(#ident(#(#values),*)));
    let returned = match &function.sig.output {
        syn::ReturnType::Default => quote!(()),
        syn::ReturnType::Type(_, returned) => quote!(#returned),
    };

    // The struct shares the function's name, in the type namespace, so `export!` and `use` need only that name.
    Ok(quote! {
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #readable
        #visibility struct #ident { #(#fields),* }

        impl ::toolward_sdk::provider::Tool for #ident {
            const DECLARATION: ::toolward_sdk::provider::Declaration = ::toolward_sdk::provider::Declaration {
                name: #name,
                title: #title,
                version: #version,
                description: #description,
                risk: ::toolward_sdk::provider::Risk::#risk,
                idempotent: #idempotent,
                needs: &[#(#needs),*],
                output_schema: <#returned as ::toolward_sdk::IntoOutput>::schema,
            };

            fn run(self, _context: &::toolward_sdk::Context) -> ::toolward_sdk::Result<::toolward_sdk::Output> {
                #run
            }
        }
    })
}

/// Moves each parameter's attributes to a field of the arguments. Returns the fields, and what to pass in a call.
fn take_parameters(function: &mut ItemFn) -> Result<(Vec<Tokens>, Vec<Tokens>)> {
    let (mut fields, mut values) = (Vec::new(), Vec::new());
    for parameter in &mut function.sig.inputs {
        let FnArg::Typed(parameter) = parameter else {
            return Err(Error::new(parameter.span(), "a tool is a free function"));
        };
        let attributes = std::mem::take(&mut parameter.attrs);
        match (&*parameter.pat, &*parameter.ty) {
            (_, Type::Reference(reference)) if is_context(&reference.elem) => values.push(quote!(_context)),
            (_, Type::Reference(reference)) => {
                return Err(Error::new(reference.span(), "an argument is an owned type, such as String or Vec"));
            }
            (Pat::Ident(pattern), ty) => {
                let name = &pattern.ident;
                fields.push(quote!(#(#attributes)* #name: #ty));
                values.push(quote!(self.#name));
            }
            (pattern, _) => return Err(Error::new(pattern.span(), "give the argument a plain name")),
        }
    }
    Ok((fields, values))
}

fn is_context(ty: &Type) -> bool {
    matches!(ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|segment| segment.ident == "Context"))
}

fn doc_comment(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| {
        let Expr::Lit(literal) = &attribute.meta.require_name_value().ok()?.value else { return None };
        let Lit::Str(text) = &literal.lit else { return None };
        let text = text.value();
        Some(text.strip_prefix(' ').unwrap_or(&text).to_owned())
    };
    let docs = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    docs.filter_map(line).collect::<Vec<_>>().join("\n")
}
