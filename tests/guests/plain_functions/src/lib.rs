//! A component that knows nothing of toolward.

wit_bindgen::generate!({
    inline: "
        package example:shapes@1.2.0;

        interface geometry {
            enum unit { metres, feet }
            flags style { bold, dashed }
            variant outline { dot, circle(f64), rectangle(tuple<u16, u16>) }
            record figure {
                label: option<string>,
                initial: char,
                unit: unit,
                style: style,
                outlines: list<outline>,
                serial: u64,
                depth: option<option<s8>>,
                checked: result<bool, string>,
            }
            resource canvas { constructor(); }

            mirror: func(figure: figure) -> figure;
            version: func() -> string;
            clear: func(canvas: borrow<canvas>);
        }

        world shapes {
            export geometry;
            export divide: func(dividend: s32, divisor: s32) -> result<s32, string>;
            export save-note: func(path: string, text: string) -> result<_, string>;
            export version: func() -> u8;
        }
    ",
});

use exports::example::shapes::geometry;

struct Shapes;

impl Guest for Shapes {
    fn divide(dividend: i32, divisor: i32) -> Result<i32, String> {
        dividend.checked_div(divisor).ok_or_else(|| "division by zero".into())
    }

    fn save_note(path: String, text: String) -> Result<(), String> {
        std::fs::write(path, text).map_err(|error| error.to_string())
    }

    fn version() -> u8 {
        1
    }
}

impl geometry::Guest for Shapes {
    type Canvas = Shapes;

    fn mirror(figure: geometry::Figure) -> geometry::Figure {
        figure
    }

    fn version() -> String {
        "one".into()
    }

    fn clear(_: geometry::CanvasBorrow<'_>) {}
}

impl geometry::GuestCanvas for Shapes {
    fn new() -> Self {
        Self
    }
}

export!(Shapes);
