<?xml version="1.0" encoding="UTF-8"?>
{% set ich = "2.16.840.1.113883.3.989.2.1" %}
{% macro observed(code, name) %}
<code code="{{ code }}" codeSystem="{{ ich }}.1.19" displayName="{{ name }}"/>
{%- endmacro %}
{% macro party(role, type, id, root) %}
<{{ role }} typeCode="{{ type }}"><device classCode="DEV" determinerCode="INSTANCE"><id extension="{{ id }}" root="{{ ich }}.3.{{ root }}"/></device></{{ role }}>
{%- endmacro %}
<MCCI_IN200100UV01 xmlns="urn:hl7-org:v3" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" ITSVersion="XML_1.0" xsi:schemaLocation="urn:hl7-org:v3 MCCI_IN200100UV01.xsd">
  <id extension="{{ batch }}" root="{{ ich }}.3.22"/>{# N.1.2 +#}
  <creationTime value="{{ now|moment }}"/>
  <responseModeCode code="D"/>
  <interactionId extension="MCCI_IN200100UV01" root="2.16.840.1.113883.1.6"/>
  <name code="1" displayName="ichicsr" codeSystem="{{ ich }}.1.1"/>
  {% for report in reports %}
  <PORR_IN049016UV>
    <id extension="{{ report.id }}" root="{{ ich }}.3.1"/>{# N.2.r.1 +#}
    <creationTime value="{{ now|moment }}"/>
    <interactionId extension="PORR_IN049016UV" root="2.16.840.1.113883.1.6"/>
    <processingCode code="P"/>
    <processingModeCode code="T"/>
    <acceptAckCode code="AL"/>
    {{ party("receiver", "RCV", receiver, 12) }}
    {{ party("sender", "SND", sender, 11) }}
    <controlActProcess classCode="CACT" moodCode="EVN">
      <code code="PORR_TE049016UV" codeSystem="2.16.840.1.113883.1.18"/>
      <effectiveTime value="{{ now|moment }}"/>{# C.1.2 +#}
      <subject typeCode="SUBJ">
        <investigationEvent classCode="INVSTG" moodCode="EVN">
          <id extension="{{ report.id }}" root="{{ ich }}.3.1"/>{# C.1.1 +#}
          <id extension="{{ report.id }}" root="{{ ich }}.3.2"/>{# C.1.8.1 +#}
          <code code="PAT_ADV_EVNT" codeSystem="2.16.840.1.113883.5.4"/>
          <text>{{ report.narrative[:100000] }}</text>{# H.1 +#}
          <statusCode code="active"/>
          <effectiveTime><low value="{{ report.first_reviewed|moment }}"/></effectiveTime>{# C.1.4 +#}
          <availabilityTime value="{{ report.last_reviewed|moment }}"/>{# C.1.5 +#}
          <component typeCode="COMP">
            <adverseEventAssessment classCode="INVSTG" moodCode="EVN">
              <subject1 typeCode="SBJ">
                <primaryRole classCode="INVSBJ">
                  <player1 classCode="PSN" determinerCode="INSTANCE">
                    <name nullFlavor="UNK"/>{# D.1 +#}
                    {% if report.sex %}
                    <administrativeGenderCode code="{{ report.sex }}" codeSystem="1.0.5218"/>
                    {% else %}
                    <administrativeGenderCode nullFlavor="UNK"/>
                    {% endif %}
                  </player1>
                  {% if report.age is not none %}
                  <subjectOf2 typeCode="SBJ">
                    <observation classCode="OBS" moodCode="EVN">
                      {{ observed(3, "age") }}
                      <value xsi:type="PQ" value="{{ report.age }}" unit="a"/>{# D.2.2 +#}
                    </observation>
                  </subjectOf2>
                  {% endif %}
                  {% for reaction in report.reactions %}
                  <subjectOf2 typeCode="SBJ">
                    <observation classCode="OBS" moodCode="EVN">
                      <id root="{{ reaction.id }}"/>
                      {{ observed(29, "reaction") }}
                      {# E.i.2.1 allows no null flavour, so a missing code is simply left out. #}
                      <value xsi:type="CE"{{ {
                        "code": reaction.term and reaction.term.code,
                        "codeSystem": "2.16.840.1.113883.6.163",
                        "codeSystemVersion": reaction.term and reaction.term.version,
                      }|xmlattr }}>
                        <originalText language="eng">{{ reaction.words[:250] }}</originalText>{# E.i.1.1 +#}
                      </value>
                      {% if report.case.country %}
                      <location typeCode="LOC">
                        <locatedEntity classCode="LOCE">
                          <locatedPlace classCode="COUNTRY" determinerCode="INSTANCE">
                            <code code="{{ report.case.country }}" codeSystem="1.0.3166.1.2.2"/>{# E.i.9 +#}
                          </locatedPlace>
                        </locatedEntity>
                      </location>
                      {% endif %}
                      <outboundRelationship2 typeCode="PERT">
                        <observation classCode="OBS" moodCode="EVN">
                          {{ observed(30, "reactionForTranslation") }}
                          <value xsi:type="ED">{{ (reaction.name or reaction.words)[:250] }}</value>{# E.i.1.2 +#}
                        </observation>
                      </outboundRelationship2>
                      {# E.i.3.2 is true or "no information", and never false. #}
                      {% for criterion, (code, name) in criteria.items() %}
                      <outboundRelationship2 typeCode="PERT">
                        <observation classCode="OBS" moodCode="EVN">
                          {{ observed(code, name) }}
                          {% if criterion in reaction.criteria %}
                          <value xsi:type="BL" value="true"/>
                          {% else %}
                          <value xsi:type="BL" nullFlavor="NI"/>
                          {% endif %}
                        </observation>
                      </outboundRelationship2>
                      {% endfor %}
                      <outboundRelationship2 typeCode="PERT">
                        <observation classCode="OBS" moodCode="EVN">
                          {{ observed(27, "outcome") }}
                          <value xsi:type="CE" code="{{ reaction.outcome }}" codeSystem="{{ ich }}.1.11"/>{# E.i.7 +#}
                        </observation>
                      </outboundRelationship2>
                    </observation>
                  </subjectOf2>
                  {% endfor %}
                  <subjectOf2 typeCode="SBJ">
                    <organizer classCode="CATEGORY" moodCode="EVN">
                      <code code="4" codeSystem="{{ ich }}.1.20" displayName="drugInformation"/>
                      {% for drug in report.drugs %}
                      <component typeCode="COMP">
                        <substanceAdministration classCode="SBADM" moodCode="EVN">
                          <id root="{{ drug.id }}"/>
                          <consumable typeCode="CSM">
                            <instanceOfKind classCode="INST">
                              <kindOfProduct classCode="MMAT" determinerCode="KIND">
                                <name>{{ drug.words[:250] }}</name>{# G.k.2.2 +#}
                                {% if drug.substance %}
                                <ingredient classCode="ACTI">
                                  <ingredientSubstance classCode="MMAT" determinerCode="KIND">
                                    <name>{{ drug.substance[:250] }}</name>{# G.k.2.3.r.1 +#}
                                  </ingredientSubstance>
                                </ingredient>
                                {% endif %}
                              </kindOfProduct>
                            </instanceOfKind>
                          </consumable>
                          {% for reaction_id, onset in drug.onsets.items() if onset|quantity %}
                          {% set value, unit = onset|quantity %}
                          <outboundRelationship1 typeCode="SAS">
                            <pauseQuantity value="{{ value }}" unit="{{ unit }}"/>{# G.k.9.i.3.1 +#}
                            <actReference classCode="OBS" moodCode="EVN"><id root="{{ reaction_id }}"/></actReference>
                          </outboundRelationship1>
                          {% endfor %}
                          {% if drug.dose %}
                          <outboundRelationship2 typeCode="COMP">
                            <substanceAdministration classCode="SBADM" moodCode="EVN">
                              <text>{{ drug.dose }}</text>{# G.k.4.r.8 +#}
                              {% if drug.dose|quantity %}
                              {% set value, unit = drug.dose|quantity %}
                              <doseQuantity value="{{ value }}" unit="{{ unit }}"/>{# G.k.4.r.1 +#}
                              {% endif %}
                            </substanceAdministration>
                          </outboundRelationship2>
                          {% endif %}
                          {% for flag in drug.flags %}
                          <outboundRelationship2 typeCode="REFR">
                            <observation classCode="OBS" moodCode="EVN">
                              {{ observed(9, "codedDrugInformation") }}
                              <value xsi:type="CE" code="{{ flag }}" codeSystem="{{ ich }}.1.17"/>{# G.k.10.r +#}
                            </observation>
                          </outboundRelationship2>
                          {% endfor %}
                          <inboundRelationship typeCode="CAUS">
                            <act classCode="ACT" moodCode="EVN">
                              <code code="{{ 1 if drug.withdrawn else 0 }}" codeSystem="{{ ich }}.1.15"/>{# G.k.8: withdrawn, or unknown +#}
                            </act>
                          </inboundRelationship>
                        </substanceAdministration>
                      </component>
                      {% endfor %}
                    </organizer>
                  </subjectOf2>
                </primaryRole>
              </subject1>
              {% for drug in report.drugs %}
              <component typeCode="COMP">
                <causalityAssessment classCode="OBS" moodCode="EVN">
                  {{ observed(20, "interventionCharacterization") }}
                  <value xsi:type="CE" code="1" displayName="Suspect" codeSystem="{{ ich }}.1.13"/>{# G.k.1 +#}
                  <subject2 typeCode="SUBJ">
                    <productUseReference classCode="SBADM" moodCode="EVN"><id root="{{ drug.id }}"/></productUseReference>
                  </subject2>
                </causalityAssessment>
              </component>
              {% endfor %}
              {# G.k.9.i.2.r says which reaction is blamed on which drug. #}
              {% for drug in report.drugs %}
              {% for reaction_id in drug.onsets %}
              <component typeCode="COMP">
                <causalityAssessment classCode="OBS" moodCode="EVN">
                  {{ observed(39, "causality") }}
                  <value xsi:type="ST">Suspected</value>
                  <methodCode><originalText>As stated in the post</originalText></methodCode>
                  <author typeCode="AUT">
                    <assignedEntity classCode="ASSIGNED">
                      <code><originalText>PRIMARY SOURCE REPORTER</originalText></code>
                    </assignedEntity>
                  </author>
                  <subject1 typeCode="SUBJ">
                    <adverseEffectReference classCode="OBS" moodCode="EVN"><id root="{{ reaction_id }}"/></adverseEffectReference>
                  </subject1>
                  <subject2 typeCode="SUBJ">
                    <productUseReference classCode="SBADM" moodCode="EVN"><id root="{{ drug.id }}"/></productUseReference>
                  </subject2>
                </causalityAssessment>
              </component>
              {% endfor %}
              {% endfor %}
              <component1 typeCode="COMP">
                <observationEvent classCode="OBS" moodCode="EVN">
                  {{ observed(10, "comment") }}
                  <value xsi:type="ED">Drafted by Sidewatch from a public post, and not medically confirmed. {{ report.notices|join(" ") }}</value>{# H.4 +#}
                  <author typeCode="AUT">
                    <assignedEntity classCode="ASSIGNED">
                      <code code="1" codeSystem="{{ ich }}.1.21" displayName="sender"/>
                    </assignedEntity>
                  </author>
                </observationEvent>
              </component1>
            </adverseEventAssessment>
          </component>
          <component typeCode="COMP">
            <observationEvent classCode="OBS" moodCode="EVN">
              {{ observed(1, "additionalDocumentsAvailable") }}
              <value xsi:type="BL" value="false"/>{# C.1.6.1 +#}
            </observationEvent>
          </component>
          <component typeCode="COMP">
            <observationEvent classCode="OBS" moodCode="EVN">
              {{ observed(23, "localCriteriaForExpedited") }}
              <value xsi:type="BL" value="{{ report.serious|lower }}"/>{# C.1.7 +#}
            </observationEvent>
          </component>
          <outboundRelationship typeCode="SPRT">
            <relatedInvestigation classCode="INVSTG" moodCode="EVN">
              <code code="1" codeSystem="{{ ich }}.1.22" displayName="initialReport"/>
              <subjectOf2 typeCode="SUBJ">
                <controlActEvent classCode="CACT" moodCode="EVN">
                  <author typeCode="AUT">
                    <assignedEntity classCode="ASSIGNED">
                      <code code="{{ 1 if sender_type == 2 else 2 }}" codeSystem="{{ ich }}.1.3"/>{# C.1.8.2: a regulator, or other +#}
                    </assignedEntity>
                  </author>
                </controlActEvent>
              </subjectOf2>
            </relatedInvestigation>
          </outboundRelationship>
          <outboundRelationship typeCode="SPRT">
            <priorityNumber value="1"/>{# C.2.r.5 +#}
            <relatedInvestigation classCode="INVSTG" moodCode="EVN">
              <code code="2" codeSystem="{{ ich }}.1.22" displayName="sourceReport"/>
              <subjectOf2 typeCode="SUBJ">
                <controlActEvent classCode="CACT" moodCode="EVN">
                  <author typeCode="AUT">
                    <assignedEntity classCode="ASSIGNED">
                      <assignedPerson classCode="PSN" determinerCode="INSTANCE">
                        <name><given nullFlavor="MSK"/><family nullFlavor="MSK"/></name>{# C.2.r.1 +#}
                        <asQualifiedEntity classCode="QUAL">
                          <code code="5" displayName="Consumer or other non health professional" codeSystem="{{ ich }}.1.6"/>{# C.2.r.4 +#}
                        </asQualifiedEntity>
                        <asLocatedEntity classCode="LOCE">
                          <location classCode="COUNTRY" determinerCode="INSTANCE">
                            {% if report.reporter_country %}
                            <code code="{{ report.reporter_country }}" codeSystem="1.0.3166.1.2.2"/>{# C.2.r.3 +#}
                            {% else %}
                            <code nullFlavor="UNK"/>
                            {% endif %}
                          </location>
                        </asLocatedEntity>
                      </assignedPerson>
                    </assignedEntity>
                  </author>
                </controlActEvent>
              </subjectOf2>
            </relatedInvestigation>
          </outboundRelationship>
          <subjectOf1 typeCode="SUBJ">
            <controlActEvent classCode="CACT" moodCode="EVN">
              <author typeCode="AUT">
                <assignedEntity classCode="ASSIGNED">
                  <code code="{{ sender_type }}" codeSystem="{{ ich }}.1.7"/>{# C.3.1 +#}
                  <representedOrganization classCode="ORG" determinerCode="INSTANCE">
                    <assignedEntity classCode="ASSIGNED">
                      <representedOrganization classCode="ORG" determinerCode="INSTANCE">
                        <name>{{ sender }}</name>{# C.3.2 +#}
                      </representedOrganization>
                    </assignedEntity>
                  </representedOrganization>
                </assignedEntity>
              </author>
            </controlActEvent>
          </subjectOf1>
          <subjectOf2 typeCode="SUBJ">
            <investigationCharacteristic classCode="OBS" moodCode="EVN">
              <code code="1" codeSystem="{{ ich }}.1.23" displayName="ichReportType"/>
              <value xsi:type="CE" code="1" displayName="Spontaneous report" codeSystem="{{ ich }}.1.2"/>{# C.1.3 +#}
            </investigationCharacteristic>
          </subjectOf2>
          <subjectOf2 typeCode="SUBJ">
            <investigationCharacteristic classCode="OBS" moodCode="EVN">
              <code code="2" codeSystem="{{ ich }}.1.23" displayName="otherCaseIds"/>
              <value xsi:type="BL" nullFlavor="NI"/>{# C.1.9.1 +#}
            </investigationCharacteristic>
          </subjectOf2>
        </investigationEvent>
      </subject>
    </controlActProcess>
  </PORR_IN049016UV>
  {% endfor %}
  {{ party("receiver", "RCV", receiver, 14) }}
  {{ party("sender", "SND", sender, 13) }}
</MCCI_IN200100UV01>
