import type * as grafana from "@grafana/schema";
import type * as geomap from "@grafana/schema/dist/esm/raw/composable/geomap/panelcfg/x/GeomapPanelCfg_types.gen";
import type * as stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as table from "@grafana/schema/dist/esm/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as timeseries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
import type * as alerting from "@grafana/grafana-foundation-sdk/alerting";
import type * as expr from "@grafana/grafana-foundation-sdk/expr";

/** The same type as JSON has it: an enum's values stand for its members. */
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

export type Dashboard = Json<grafana.Dashboard>;
export type Rule = Json<alerting.Rule>;
export type ContactPoint = Json<alerting.ContactPoint>;
export type Policy = Json<alerting.NotificationPolicy>;
export type Threshold = Json<Omit<expr.TypeThreshold, "_implementsDataqueryVariant">>;

// A dashboard's type leaves these open, since each kind of panel has its own.
export type Options = Json<{ geomap: geomap.Options; stat: stat.Options; table: table.Options; timeseries: timeseries.Options }>;
export type Custom = Json<{ stat: never; table: table.FieldConfig; timeseries: timeseries.FieldConfig }>;
export type Field = Json<grafana.FieldConfig>;
